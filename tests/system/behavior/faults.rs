//! The scripts only print, so each has what must and must not be in its output.

use crate::shared;
use crate::support::Scratch;

/// For a script that asks for an approved export where the right result is that there is none.
const AS_A_DRAFT: (&str, &str) = ("export r.yaml --format", "export r.yaml --draft --format");

fn expectation(fault: &str) -> (&'static [&'static str], &'static [&'static str]) {
    match fault {
        "accept-all-takes-new-host-and-dropper" => (
            &[
                "pending   observed    host:203",
                "pending   observed    path:/tmp",
                "pending   observed    path:/var/spool",
                "pending   observed    behavior:programs",
                "in bulk: 3",
            ],
            &[],
        ),
        "crontab-rated-low" => (&["level: high", "run or trust"], &[]),
        "dispute-loses-the-objection" => {
            (&["objection on screen: 1", "votes to overrule (1 of 2)"], &["REPLY"])
        }
        "library-folder-rated-medium" => (&["dist-packages: high"], &["medium"]),
        "markdown-escapes-commands" => (&[], &["`"]),
        "new-program-changes-nothing" => (
            &["runs /usr/bin/curl", "failed: behavior:programs", "html names curl"],
            &["passed", "curl: 0"],
        ),
        "queue-signoff-hides-findings" => (&["lines naming 4444: 1"], &["Below"]),
        "recorder-drops-new-listener" => (&["failed: app: behavior:listeners"], &["4444: 0"]),
        "second-cause-of-capability-hidden" => {
            (&["failed: capability:CAP_DAC_OVERRIDE is stale", "report names"], &["deploy: 0"])
        }
        "tui-approves-after-evidence-changed" => (&["in review"], &["approved", "Wrote"]),
        "tui-export-lacks-seccomp-file" => {
            (&["r.hardened/seccomp.json", "r.hardened/profile.yaml", "r.hardened/report.md"], &[])
        }
        _ => panic!("{fault} has no expectation"),
    }
}

#[test]
fn each_fault_of_the_review_gives_its_right_result() {
    let folders = Vec::from_iter(
        std::fs::read_dir(shared("faults/review")).unwrap().map(|entry| entry.unwrap().path()),
    );
    assert!(folders.len() >= 11);
    for folder in folders {
        let fault = folder.file_name().unwrap().to_str().unwrap();
        let scratch = Scratch::with_copy_of(folder.to_str().unwrap());
        if ["new-program-changes-nothing", "second-cause-of-capability-hidden"].contains(&fault) {
            let script = scratch.read("run.sh");
            let (approval, rest) = script.split_once("cp next.strace").unwrap();
            scratch.write(
                "run.sh",
                format!("{approval}cp next.strace{}", rest.replace(AS_A_DRAFT.0, AS_A_DRAFT.1)),
            );
        }
        let output = scratch.shell("bash run.sh || true", &[]).stdout;
        let (present, absent) = expectation(fault);
        present
            .iter()
            .for_each(|text| assert!(output.contains(text), "{fault} lacks `{text}`:\n{output}"));
        absent
            .iter()
            .for_each(|text| assert!(!output.contains(text), "{fault} has `{text}`:\n{output}"));
    }
}
