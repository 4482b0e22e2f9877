//! That a command reads a stack's files a few times, and not once for each workload.
//! Linux counts the bytes, so no clock is needed. `cargo bench --bench commands` has the times.

use crate::support::{DIGEST, Scratch};

const WORKLOADS: usize = 40;
/// It makes the baseline far larger than all else that a command reads.
const PADDING: usize = 4 << 20;
const MOST_READINGS: usize = 12;

/// On one core, since each thread reads the baseline for itself.
fn readings(scratch: &Scratch, line: &str) -> usize {
    let script = format!("taskset -c 0 sandbox-harden {line} >&2 || [ $? = 1 ]; cat /proc/$$/io");
    let counts = scratch.shell(&script, &[]).exits(0).stdout;
    let bytes = counts.lines().find_map(|row| row.strip_prefix("rchar: ")).unwrap();
    bytes.parse::<usize>().unwrap() / PADDING
}

fn reads_the_baseline_a_few_times(head: &str, workload: &str) {
    let scratch = Scratch::new();
    let padding = format!("# {}\n", "-".repeat(1021)).repeat(PADDING >> 10);
    let each = (0..WORKLOADS).map(|number| workload.replace("NAME", &format!("app-{number}")));
    scratch.write("stack.yaml", format!("{head}{}{padding}", String::from_iter(each)));
    let trace = "8 execve(\"/app/run\", [\"run\"], 0x1 /* 1 var */) = 0\n8 brk(NULL) = 0x1000\n\
        8 close(3) = 0\n8 exit_group(0) = ?\n8 +++ exited with 0 +++\n";
    let facts = format!("workload: {DIGEST}\ncwd: /\nusers: {{start: {{user: 1, group: 1}}}}\n");
    for number in 0..WORKLOADS {
        scratch.write(&format!("raw/app-{number}/start.strace"), trace);
        scratch.write(&format!("raw/app-{number}/facts.yaml"), &facts);
    }
    let is_few = |line: &str| {
        let count = readings(&scratch, line);
        assert!((1..=MOST_READINGS).contains(&count), "`{line}` read it {count} times");
    };
    is_few("init security --from stack.yaml");
    is_few("distill security --recordings raw");
    for id in scratch.items("security/app-0.yaml").keys() {
        if id != "signoff:profile" {
            scratch.verdict("security", id, "accept", "reviewer-a").exits(0);
        }
    }
    scratch.verdict("security", "signoff:profile", "accept", "reviewer-a").exits(0);
    scratch
        .run(&["check", "security", "--deployed", "stack.yaml"])
        .exits(1)
        .prints("[deployed-looser]");
    is_few("check security --deployed stack.yaml");
    is_few("distill security --recordings raw");
}

#[test]
fn a_compose_file_is_read_a_few_times() {
    reads_the_baseline_a_few_times("services:\n", "  NAME: {image: NAME}\n");
}

#[test]
fn manifests_are_read_a_few_times() {
    reads_the_baseline_a_few_times(
        "",
        "---\napiVersion: v1\nkind: Pod\nmetadata: {name: NAME, labels: {app: NAME}}\n\
         spec: {containers: [{name: app, image: NAME}]}\n",
    );
}
