//! Items, summaries and reports name the programs behind each need.

use serde_json::json;

use super::*;

#[test]
fn an_item_names_every_program_that_needs_it_with_its_line() {
    let child = runs("/bin/sh", "\"sh\"", &runs("/usr/bin/tee", "\"tee\"", &writes("/data/b")));
    let scratch = Scratch::distilled(&trace(&writes("/data/a"), &child));
    let by = &scratch.items(REQUEST)["path:/data"]["by"];
    assert_eq!(by.as_array().unwrap().len(), 2);
    assert_eq!([&by[0]["program"], &by[0]["serving"]], [&json!("/usr/bin/app"), &json!(false)]);
    assert_eq!(
        ["program", "parents", "user", "serving", "evidence"].map(|key| by[1][key].clone()),
        [
            json!("/usr/bin/tee"),
            json!(["/usr/bin/app", "/bin/sh"]),
            json!(1000),
            json!(true),
            json!("openat /data/b O_WRONLY|O_CREAT|O_TRUNC")
        ]
    );
    for format in ["markdown", "html"] {
        scratch
            .run(&["export", REQUEST, "--draft", "--format", format])
            .exits(0)
            .prints("app &gt; sh &gt; tee (uid 1000, while serving)");
    }
}

#[test]
fn a_program_that_starts_itself_is_known_by_its_real_name() {
    let applets = runs("/proc/self/exe", "\"wget\", \"-q\"", "")
        + &runs("/bin/busybox", "\"busybox\", \"nc\"", "");
    let scratch = Scratch::distilled(&trace(&runs("/bin/busybox", "\"sh\"", &applets), ""));
    assert!(!scratch.read("app.evidence.yaml").contains("/proc/self"));
    let items = scratch.items(REQUEST);
    assert_eq!(
        items["behavior:programs"]["reason"],
        "it runs /bin/busybox nc, /bin/busybox sh, /bin/busybox wget and /usr/bin/app"
    );
    assert_eq!(items["alarm:starts-tool"]["alarms"][0]["acts"].as_array().unwrap().len(), 2);
}

#[test]
fn no_argument_and_no_token_in_a_name_reaches_the_summary() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let acts = [
        runs("/proc/self/exe", &format!("\"{token}\", \"hunter2\""), ""),
        runs("/usr/bin/curl", "\"curl\", \"hunter2\"", ""),
        reads(&format!("/root/.aws/{token}")),
        writes(&format!("/tmp/{token}.sh")),
    ];
    let scratch = Scratch::distilled(&trace("", &acts.concat()));
    let summary = scratch.read("app.evidence.yaml");
    assert!(!summary.contains("a1B2") && !summary.contains("hunter2"), "{summary}");
    assert_eq!(scratch.alarms().len(), 3);
}

#[test]
fn the_programs_reopen_when_they_grow_and_not_when_they_shrink() {
    let (sed, tr) = (runs("/usr/bin/sed", "\"sed\"", ""), runs("/usr/bin/tr", "\"tr\"", ""));
    let scratch = Scratch::distilled(&trace(&(sed.clone() + &tr), ""));
    scratch.approve(REQUEST);
    scratch.record(&trace(&sed, ""), &[]);
    assert_eq!(scratch.items(REQUEST)["behavior:programs"]["status"], "accepted");
    scratch.record(&trace(&runs("/usr/bin/awk", "\"awk\"", ""), ""), &["--add"]);
    let item = &scratch.items(REQUEST)["behavior:programs"];
    assert_eq!([&item["status"], &item["attention"]], ["stale", "decide"]);
    scratch.run(&["export", REQUEST, "--format", "apparmor"]).exits(1);
}

#[test]
fn the_page_opens_with_the_alarms_and_ends_with_the_folded_calls() {
    let scratch = Scratch::distilled(&trace("", &reads("/etc/shadow")));
    scratch
        .run(&[
            "verdict",
            REQUEST,
            "alarm:reads-credentials",
            "accept",
            "--reviewer",
            "reviewer-a",
            "--note",
            "it is `pam`",
        ])
        .exits(0);
    scratch.approve(REQUEST);
    let export = |format| scratch.run(&["export", REQUEST, "--format", format]).exits(0).stdout;
    let page = export("html");
    let parts = [
        "signed off on 20",
        "reviewer-a",
        "app reads /etc/shadow",
        "it is `pam`",
        "Exceptions",
        "Grants",
        "<details>",
        "arch_prctl",
    ];
    assert!(parts.map(|part| page.find(part).unwrap_or_else(|| panic!("{part}"))).is_sorted());
    let report = export("markdown");
    assert!(report.contains("it is \\`pam\\`") && report.contains(" `getcap -r /`"), "{report}");
}
