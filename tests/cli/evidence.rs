//! Evidence as people save and pass it.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::Value;

use crate::support::{DIGEST, Run, Scratch, strings};

fn derive(scratch: &Scratch, evidence: &[&str], input: &str) -> Run {
    let mut arguments =
        vec!["derive", "--workload", DIGEST, "--class", "web service", "--format", "json"];
    arguments.extend(evidence.iter().flat_map(|file| ["--evidence", file]));
    scratch.run_with_input(&arguments, input)
}

/// The four axes, without the words about them.
fn grants(run: Run) -> [Value; 4] {
    let profile = run.exits(0).json()["hardening_profile"].take();
    ["seccomp", "dropped_caps", "egress", "filesystem"].map(|axis| profile[axis].clone())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_trace_and_its_listing_give_the_same_grants_however_they_were_saved() {
    let scratch = Scratch::with_copy_of("samples/nginx");
    let expected = grants(derive(&scratch, &["nginx.strace", "files.txt"], ""));
    assert_eq!(
        strings(&expected[3]["writable_paths"]),
        ["/run", "/tmp", "/var/lib/nginx", "/var/log/nginx"]
    );
    fn each_line(text: &str, before: &str, after: &str) -> Vec<u8> {
        text.lines().flat_map(|line| format!("{before}{line}{after}\n").into_bytes()).collect()
    }
    let ways: [fn(&str) -> Vec<u8>; 7] = [
        |text| [gzip(&text[..1000]), gzip(&text[1000..])].concat(),
        |text| {
            format!("\u{feff}{text}")
                .replace('\n', "\r\n")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| format!("\u{feff}$ cat the-file\n{text}$ ").into(),
        |text| each_line(text, "", " \t"),
        |text| each_line(text, "\x1b[32m", "\x1b[0m"),
        |text| each_line(text, "Jan  5 10:00:00 host sh[80]: ", ""),
        |text| each_line(text, "web-1  | 2026-01-05T10:00:00.123456789Z ", ""),
    ];
    for (index, save) in ways.iter().enumerate() {
        scratch
            .write("a", save(&scratch.read("files.txt")))
            .write("b", save(&scratch.read("nginx.strace")));
        assert_eq!(grants(derive(&scratch, &["a", "b"], "")), expected, "way {index}");
    }
    assert_eq!(
        grants(derive(&scratch, &["-", "files.txt"], &scratch.read("nginx.strace"))),
        expected
    );
    assert_eq!(grants(derive(&scratch, &["."], "")), expected);
}

#[test]
fn what_is_no_evidence_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    scratch
        .write("empty", "")
        .write("program", b"\x7fELF\x02\x01\x01\0\0\0")
        .write("notes/todo.txt", "buy milk\n");
    scratch.write("trace.zip", b"PK\x03\x04\x14\0\0\0");
    std::fs::create_dir(scratch.path("nothing")).unwrap();
    for (file, cause) in [
        ("empty", "empty: the file is empty"),
        ("program", "program: this is a binary file"),
        ("trace.zip", "unpack it with unzip"),
        ("notes/todo.txt", "notes/todo.txt: this is not evidence"),
        ("notes", "notes: the folder holds no evidence"),
        ("nothing", "nothing: the folder holds no evidence"),
        ("absent", "absent: cannot read it"),
    ] {
        derive(&scratch, &[file], "").exits(2).says(cause).says("remedy:");
    }
}

#[test]
fn a_partial_trace_stops_until_a_whole_one_is_added() {
    let scratch = Scratch::with_copy_of("samples/nginx");
    let trace = scratch.read("nginx.strace");
    scratch.write("late.strace", trace.split_once('\n').unwrap().1);
    derive(&scratch, &["late.strace"], "")
        .exits(1)
        .prints("late.strace lacks the start-up")
        .prints("strace -f -yy -s 4096 -o");
    derive(&scratch, &["late.strace", "nginx.strace"], "").exits(0);
}
