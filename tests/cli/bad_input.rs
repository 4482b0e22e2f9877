//! Requests as people save them, and files that cannot be used.

use crate::requests::*;
use crate::support::Scratch;

#[test]
fn a_malformed_request_names_the_file_the_line_and_the_remedy() {
    for (keys, message, remedy) in [
        (
            "basline: docker defaults",
            "app.yaml:3: unknown key `basline`",
            "did you mean `baseline`?",
        ),
        ("  class: daemon", "app.yaml:3:", "use web service, batch job"),
        ("\tclass: cli", "app.yaml:3: the line is indented with a tab", "indent with spaces"),
        ("evidence: [a.strace", "app.yaml:3: not valid YAML", "brackets"),
        (
            "needs:\n  capabilities:\n  - {name: NET_RAWW, reason: ping}",
            "app.yaml:5:",
            "did you mean `NET_RAW`",
        ),
        ("needs:\n  hosts:\n  - name: a.test", "app.yaml:5:", "add it"),
        ("needs:\n  writable_paths: [{name: tmp, reason: r}]", "app.yaml:4:", "start it with /"),
        ("review: {approvals: 0}", "app.yaml:3:", "write 1 or more"),
        ("\nbaseline: docker defaults, purple caps", "app.yaml:4:", "purple caps"),
        ("version: 3\nmood: calm", "app.yaml:3: the request has version 3", "upgrade"),
        ("evidence: [absent.strace]", "absent.strace: cannot read it", "check the path"),
    ] {
        for command in ["derive", "review"] {
            let run = request(keys).run(&[command, REQUEST]).exits(2).says(message).says(remedy);
            assert_eq!(run.stdout, "", "{command} touched the terminal");
        }
    }
}

#[test]
fn what_is_no_request_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    scratch
        .write("empty.yaml", " \n")
        .write("binary.yaml", b"\x7fELF\x02\x01\0\0")
        .write("folder/x", "")
        .write("list.yaml", "- a\n");
    scratch
        .write("big.yaml", "#".repeat((8 << 20) + 1))
        .write("deep.yaml", format!("workload: {}", "[".repeat(100_000)));
    for (file, cause) in [
        ("absent.yaml", "cannot read"),
        ("empty.yaml", "empty"),
        ("binary.yaml", "binary"),
        ("folder", "directory"),
        ("list.yaml", "write a request"),
        ("big.yaml", "8 MiB"),
        ("deep.yaml", "nesting"),
    ] {
        scratch.run(&["derive", file]).exits(2).says(file).says(cause).says("remedy:");
    }
}

#[test]
fn a_misplaced_value_is_not_echoed() {
    let run = request("needs: hunter-two-canary").run(&["derive", REQUEST]).exits(2);
    assert!(!run.stderr.contains("canary"), "{}", run.stderr);
}

#[test]
fn a_request_reads_the_same_however_it_was_saved() {
    let scratch = batch_job("needs:\n  capabilities:\n    - {name: CAP_NET_RAW, reason: ping}");
    let (clean, expected) = (scratch.read(REQUEST), scratch.derive(REQUEST));
    let as_json =
        serde_json::to_string_pretty(&serde_yaml::from_str::<serde_json::Value>(&clean).unwrap())
            .unwrap()
            .replace("  ", "\t");
    let powershell: Vec<u8> = format!("\u{feff}{}", clean.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', " \t\n"),
        format!("---\n{clean}"),
        format!("```yaml\n{clean}\n```\n"),
        clean.replace("CAP_NET_RAW", "net_raw").replace("batch job", "Batch-Job"),
        as_json,
    ];
    for variant in texts.map(String::into_bytes).into_iter().chain([powershell]) {
        assert_eq!(
            scratch.write(REQUEST, &variant).derive(REQUEST),
            expected,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn a_closed_pipe_is_a_clear_error() {
    let scratch = batch_job("");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = scratch.command(&["derive", REQUEST]).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the pipe closed"));
}

#[test]
fn an_export_never_replaces_an_input() {
    let scratch = traced("", &[]);
    let before = scratch.read("app.strace");
    for input in [REQUEST, "./app.strace"] {
        scratch
            .run(&["export", REQUEST, "--draft", "--output", input])
            .exits(2)
            .says("one of the review's inputs");
    }
    assert_eq!(scratch.read("app.strace"), before);
}
