//! A profile for two architectures runs here, and libseccomp agrees with it on both.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;

use crate::docker::succeed;
use crate::rig::profile::{Profile, REQUEST, write_request};
use crate::rig::workload::Workload;
use crate::support::{Scratch, project};

/// What stands for a recording on aarch64, which no machine here can make.
const ARM_TRACE: &str = r#"1 execve("/usr/bin/redis-server", ["redis-server"], 0xffffc0 /* 3 vars */) = 0
1 brk(NULL) = 0xaaaa0000
1 faccessat(AT_FDCWD, "/etc/ld.so.preload", R_OK) = -1 ENOENT (No such file or directory)
1 mmap(NULL, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0xffff0000
1 set_tid_address(0xffff0000) = 1
1 mprotect(0xffff0000, 4096, PROT_READ) = 0
1 ppoll([{fd=0, events=POLLIN}], 1, NULL, NULL, 0) = 1
1 mincore(0xffff0000, 4096, [1]) = 0
1 exit_group(0) = ?
1 +++ exited with 0 +++
"#;

fn compiled(scratch: &Scratch, arch: &str) -> BTreeSet<String> {
    let mut python = Command::new("python3");
    python.arg(project("tests/system/lives/compiled_filter.py")).arg(scratch.path("seccomp.json"));
    let output = python.arg(arch).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
}

#[test]
fn one_filter_serves_both() {
    let (redis, scratch) = (Workload::of_the_rig("redis"), Scratch::new());
    scratch.write("arm.strace", ARM_TRACE);
    let evidence = json!([redis.recording(), redis.file("files.txt"), "arm.strace"]);
    write_request(&scratch, json!({"evidence": evidence}));
    let profile = Profile::printed_by("derive", &scratch, REQUEST);
    redis.passes_every_run(&profile);

    // The probe gives each argument as zero, which no socket's family and no pipe's mode is.
    let listed: BTreeSet<_> = profile
        .allowed_calls()
        .into_iter()
        .filter(|call| !["socket", "socketpair", "mknod", "mknodat"].contains(call))
        .map(String::from)
        .collect();
    scratch.write("seccomp.json", profile.seccomp.to_string());
    assert_eq!(compiled(&scratch, "x86_64"), listed);

    // libseccomp gives a negative number to a call that an architecture lacks.
    let on_arm = listed.into_iter().filter(|call| {
        let number = succeed(Command::new("scmp_sys_resolver").args(["-a", "aarch64", call]));
        !number.starts_with('-')
    });
    let allowed = compiled(&scratch, "aarch64");
    assert_eq!(allowed, on_arm.collect());
    assert!(["mincore", "ppoll", "renameat"].iter().all(|call| allowed.contains(*call)));
}
