//! Recordings that are easy to misread.

mod damage;
mod files;
mod hosts;
mod signals;

use crate::support::{DIGEST, Scratch};

const START: &str = r#"8 execve("/app/run", ["/app/run"], 0x1 /* 1 var */) = 0
8 brk(NULL) = 0x1000
8 arch_prctl(ARCH_SET_FS, 0x1000) = 0
8 getuid() = 0
8 close(9) = 0
"#;
const END: &str = "8 exit_group(0) = ?\n8 +++ exited with 0 +++\n";

/// A whole trace around these lines, which keep the pids that they have.
fn trace(lines: &str) -> String {
    format!("{START}{}\n{END}", lines.trim_end())
}

/// With the request `r.yaml`, whose evidence is these files.
fn given(files: &[(&str, &[u8])], more: &str) -> Scratch {
    let scratch = Scratch::new();
    for (name, content) in files {
        scratch.write(name, content);
    }
    let names = Vec::from_iter(files.iter().map(|(name, _)| *name)).join(", ");
    let request = format!("workload: {{image_digest: \"{DIGEST}\"}}\nevidence: [{names}]\n{more}");
    scratch.write("r.yaml", request);
    scratch
}

/// Each of the calls is the first process's.
fn recorded(calls: &str, more: &str) -> Scratch {
    let lines: String = calls.lines().map(|line| format!("8 {}\n", line.trim())).collect();
    given(&[("t", trace(&lines).as_bytes())], more)
}

/// The items of one kind, by what follows the colon in their ids.
fn granted(scratch: &Scratch, kind: &str) -> String {
    let items = scratch.items("r.yaml");
    let names = items.keys().filter_map(|id| id.strip_prefix(kind)?.strip_prefix(':'));
    Vec::from_iter(names).join(" ")
}

fn rationale(scratch: &Scratch) -> String {
    scratch.derive("r.yaml")["rationale"].as_str().unwrap().to_string()
}

#[track_caller]
fn assert_stops(scratch: &Scratch, why: &str) {
    let packet = scratch.derive("r.yaml").to_string();
    assert!(packet.contains("needs_more_evidence") && packet.contains(why), "{packet}");
}
