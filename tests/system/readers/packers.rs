//! Traces as xz and zstd write them.

use super::{request, shell};
use crate::support::Scratch;

fn grants(scratch: &Scratch, trace: &str) -> [serde_json::Value; 4] {
    request(scratch, &[trace, "files.txt"]);
    let profile = scratch.derive("app.yaml");
    ["seccomp", "dropped_caps", "egress", "filesystem"].map(|axis| profile[axis].clone())
}

#[test]
fn a_packed_trace_gives_the_same_grants_and_a_cut_or_damaged_one_none() {
    let scratch = Scratch::with_copy_of("samples/nginx");
    let expected = grants(&scratch, "nginx.strace");
    assert_eq!(expected[2]["mode"], "allowlist");
    for packer in [
        "xz",
        "xz -9 -T2 --block-size=8192",
        "xz --check=sha256",
        "zstd",
        "zstd -19 --long=27",
        "pzstd -q",
    ] {
        shell(&scratch, &format!("{packer} < nginx.strace > whole"));
        assert_eq!(grants(&scratch, "whole"), expected, "{packer}");
        shell(
            &scratch,
            &format!(
                "(head -c 9000 nginx.strace | {packer}; tail -c +9001 nginx.strace | {packer}) > two"
            ),
        );
        assert_eq!(grants(&scratch, "two"), expected, "{packer}, in two parts");

        let mut bytes = std::fs::read(scratch.path("two")).unwrap();
        request(&scratch, &["bad"]);
        scratch
            .write("bad", &bytes[..bytes.len() - 200])
            .run(&["derive", "app.yaml"])
            .exits(1)
            .says("truncated");
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0x10;
        let run = scratch.write("bad", bytes).run(&["derive", "app.yaml"]);
        assert!(run.code != 0 && run.stderr.contains("bad"), "{packer}: {}", run.stderr);
    }
}
