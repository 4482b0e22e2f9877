//! Summaries, other tools' recordings and compressed files.

mod logs;
mod recorders;
mod summaries;

use crate::support::{DIGEST, Scratch};

/// Writes app.yaml, a request that states nothing but its evidence and `more`.
fn request(scratch: &Scratch, evidence: &str, more: &str) {
    let workload = format!("workload: {{image_digest: \"{DIGEST}\", class: web service}}");
    scratch.write("app.yaml", format!("{workload}\nevidence: [{evidence}]\n{more}\n"));
}

/// Each item of one kind as `NAME`, with `?` behind an assumed one.
fn granted(scratch: &Scratch, kind: &str) -> Vec<String> {
    let items = scratch.items("app.yaml").into_iter();
    let named = items.filter_map(|(id, item)| {
        let doubt = if item["basis"] == "assumed" { "?" } else { "" };
        Some(format!("{}{doubt}", id.strip_prefix(kind)?.strip_prefix(':')?))
    });
    named.collect()
}

fn rationale(scratch: &Scratch) -> String {
    scratch.derive("app.yaml")["rationale"].as_str().unwrap().to_string()
}

fn allowed(scratch: &Scratch, call: &str) -> bool {
    crate::support::strings(&scratch.derive("app.yaml")["seccomp"]["allowed_syscalls"])
        .contains(&call)
}

const NO_HOSTS_OR_PATHS: &str = "needs: {hosts: [], writable_paths: []}";

/// The least that counts as a whole trace.
const TRACE: &str = r#"1 execve("/usr/bin/app", ["app"], 0x1 /* 1 var */) = 0
1 brk(NULL) = 0x1000
1 arch_prctl(ARCH_SET_FS, 0x1000) = 0
1 getuid() = 0
1 close(9) = 0
1 exit_group(0) = ?
1 +++ exited with 0 +++
"#;

/// `TRACE`, with more calls in its middle.
fn trace_with(calls: &str) -> String {
    TRACE.replace("1 close(9)", &format!("{calls}\n1 close(9)"))
}
