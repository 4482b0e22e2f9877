//! One program in every form that strace writes: whole forms agree, and partial ones say what they lack.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::shared;
use crate::support::{DIGEST, Scratch, strings};

const REQUEST: &str = "probe.json";
const NOT_RECORDINGS: [&str; 2] = ["README.md", "probe.c"];

/// Each partial form, whether it stops the derivation, and words that name its lack.
const PARTIAL: [(&str, bool, &str); 13] = [
    ("attach-stderr.strace", true, "lacks the start-up"),
    ("attach.strace", true, "lacks the start-up"),
    ("audit-dmesg-ratelimited.log", true, "no record of the workload"),
    ("audit-dmesg.log", true, "logged only some calls"),
    ("c-summary.strace", true, "no paths or hosts"),
    ("nginx-without-sys-ptrace.strace", false, "--cap-add SYS_PTRACE"),
    ("no-f.strace", true, "without -f"),
    ("stderr-no-f.strace", true, "without -f"),
    ("trace-file.strace", true, "is filtered"),
    ("trace-network.strace", true, "is filtered"),
    ("truncated-head.strace", true, "lacks the start-up"),
    ("truncated.strace", true, "is truncated"),
    ("z-successful.strace", true, "successful calls"),
];

fn request_for(evidence: &Path) -> Scratch {
    let workload = json!({"image_digest": DIGEST, "class": "web service"});
    let scratch = Scratch::new();
    scratch.write(REQUEST, json!({"workload": workload, "evidence": [evidence]}).to_string());
    scratch
}

/// Each item's basis, and the allowed calls.
fn grants(evidence: &Path) -> (BTreeMap<String, Value>, Value) {
    let scratch = request_for(evidence);
    let items = scratch.items(REQUEST).into_iter().map(|(id, mut item)| (id, item["basis"].take()));
    (items.collect(), scratch.derive(REQUEST)["seccomp"].take())
}

#[test]
fn every_complete_form_gives_the_same_grants() {
    let (items, seccomp) = grants(&shared("traces/f.strace"));
    let observed = items.iter().filter(|(id, basis)| *basis == "observed" && !id.starts_with("s"));
    assert_eq!(
        observed.map(|(id, _)| id).collect::<Vec<_>>(),
        [
            "alarm:server-starts-program",
            "behavior:listeners",
            "behavior:programs",
            "capability:CAP_NET_BIND_SERVICE",
            "host:192.0.2.9:8080/tcp",
            "host:192.0.2.9:8125/udp",
            "path:/srv",
            "path:/var/cache/probe",
            "path:/var/tmp"
        ]
    );
    assert!(!strings(&seccomp["allowed_syscalls"]).contains(&"reboot"));
    let mut forms = 0;
    for entry in std::fs::read_dir(shared("traces")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if NOT_RECORDINGS.contains(&&*name) || PARTIAL.iter().any(|(partial, ..)| *partial == name)
        {
            continue;
        }
        let (found, calls) = grants(&entry.path());
        assert_eq!(calls, seccomp, "{name}");
        if name.starts_with("stderr") {
            assert!(found.keys().eq(items.keys()), "{name}");
            assert_eq!(
                found["capability:CAP_NET_BIND_SERVICE"], "assumed",
                "{name} is mixed with output"
            );
        } else {
            assert_eq!(found, items, "{name}");
        }
        forms += 1;
    }
    assert_eq!(forms, 25);
}

#[test]
fn every_partial_form_says_what_it_lacks() {
    for (name, stops, lack) in PARTIAL {
        let scratch = request_for(&shared("traces").join(name));
        let report =
            scratch.run(&["derive", REQUEST, "--format", if stops { "json" } else { "markdown" }]);
        let report = report.exits(i32::from(stops));
        let text = report.stdout.replace('\\', "");
        assert!(
            text.contains(lack) && text.contains("strace -f -yy -s 4096 -o"),
            "{name}:\n{text}"
        );
    }
}

#[test]
fn audit_logs_from_elsewhere_add_their_calls() {
    for (log, call) in [("x86_64.log", "clone"), ("i386.log", "getpgid")] {
        let scratch = request_for(&shared("wild/audit").join(log));
        scratch.edit(REQUEST, "[", &format!("[{:?},", shared("rig/workloads/client/trace.strace")));
        let cited = scratch.items(REQUEST)["seccomp:allowlist"]["citations"].clone();
        let is_it = |citation: &Value| {
            citation["call"] == call && citation["file"].as_str().unwrap().ends_with(log)
        };
        assert!(cited.as_array().unwrap().iter().any(is_it), "{log}: {cited}");
    }
}
