//! `export --format html`.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::Scratch;

const REQUEST: &str = "shop.yaml";
const SHOP: &str = r#"
target: cilium
workload: {skill_ref: example/shop@1.0, class: batch job}
threat_context: processes untrusted uploads
baseline: docker default seccomp, default caps, open egress, writable root
needs:
  capabilities: [{name: CHOWN, reason: hands files over}]
  hosts: [{name: "api.example.com:443/tcp", reason: orders}, {name: "192.0.2.9:25/tcp", reason: mail}]
  writable_paths: [{name: /srv/shop, reason: its data}]
"#;

fn page(scratch: &Scratch, of: &str) -> String {
    scratch.run(&["export", of, "--format", "html", "--draft"]).exits(0).stdout
}

/// The text of each table row, with its cells apart.
fn rows(page: &str) -> Vec<String> {
    let (row, tags) =
        (Regex::new("(?s)<tr>.*?</tr>").unwrap(), Regex::new(r"(\s*<[^>]*>\s*)+").unwrap());
    row.find_iter(page).map(|found| tags.replace_all(found.as_str(), "|").into_owned()).collect()
}

#[track_caller]
fn assert_row(page: &str, parts: &[&str]) {
    let rows = rows(page);
    assert!(
        rows.iter().any(|row| parts.iter().all(|part| row.contains(part))),
        "{parts:?}: {rows:#?}"
    );
}

fn drawing(page: &str) -> &str {
    &page[page.find("<svg").unwrap()..page.rfind("</svg>").unwrap()]
}

#[test]
fn the_page_has_each_axis_the_drawing_and_every_decision() {
    let scratch = Scratch::new();
    scratch.write(REQUEST, SHOP);
    assert!(page(&scratch, REQUEST).contains("DRAFT"));
    let reject =
        ["verdict", REQUEST, "host:192.0.2.9:25/tcp", "reject", "--note", "no mail from here"];
    scratch.run(&[&reject[..], &["--reviewer", "reviewer-b"]].concat()).exits(0);
    scratch.approve(REQUEST);
    let page = page(&scratch, REQUEST);
    assert!(!page.contains("DRAFT") && page.contains("CAP_NET_RAW"));
    assert_row(&page, &["|Capabilities|14|1|stricter|enforced|"]);
    assert_row(&page, &["|Egress|any|1|"]);
    assert_row(&page, &["|capability:CAP_CHOWN|accepted|hands files over.", "(documented)"]);
    assert!(page.contains("not seen</span> <b>reload</b>"));
    assert_row(&page, &["|host:192.0.2.9:25/tcp|Left out although", "no mail from here"]);
    assert_row(
        &page,
        &["reviewer-b", "rejected", "host:192.0.2.9:25/tcp", "no mail from here", "unsigned"],
    );
    assert_row(&page, &["reviewer-a", "accepted", "signoff:profile", "Z|"]);
    assert!(drawing(&page).contains("api.example.com:443/tcp"));
    assert!(!drawing(&page).contains("192.0.2.9") && !drawing(&page).contains("any host"));
}

#[test]
fn egress_that_the_target_leaves_open_is_drawn_and_never_called_stricter() {
    let scratch = Scratch::new();
    scratch.write(REQUEST, SHOP.replace("cilium", "oci"));
    let page = page(&scratch, REQUEST);
    assert_row(&page, &["|Egress|any|2|only on paper|not enforced|"]);
    assert!(drawing(&page).contains("any host: egress is not enforced"));
}

#[test]
fn users_text_stays_text_and_the_page_loads_nothing() {
    const MARKUP: &str = "<img src=x onerror='a()'></td></svg><script>b()</script>&amp;";
    let scratch = Scratch::new();
    let request = "<b>\"shop.yaml";
    let hostile = SHOP
        .replace("its data", &format!("\"{MARKUP}\""))
        .replace("/srv/shop", "\"/srv/<i>\\u202Eshop\"")
        .replace("uploads", "uploads <u>");
    scratch.write(request, hostile);
    let note = format!("{MARKUP}\n\x1b[2J");
    let noting = ["verdict", request, "capability:CAP_CHOWN", "note", "--note", &note];
    scratch.run(&[&noting[..], &["--reviewer", "<em>"]].concat()).exits(0);
    let page = page(&scratch, request);

    let tags: Vec<_> =
        Regex::new("<[^>]*>").unwrap().find_iter(&page).map(|tag| tag.as_str()).collect();
    let names: BTreeSet<_> =
        tags.iter().filter_map(|tag| tag[1..].split([' ', '>']).next()).collect();
    assert!(
        ["img", "script", "i", "u", "em", "link"].iter().all(|name| !names.contains(name)),
        "{names:?}"
    );
    assert!(tags.iter().all(|tag| !tag.contains("src=") && !tag.contains("//")));
    assert!(
        !page.contains("url(") && !page.contains("@import") && !page.contains(['\u{202e}', '\x1b'])
    );
    assert_eq!(page.matches("<svg").count(), page.matches("</svg>").count());
    for shown in
        ["&lt;script&gt;b()&lt;/script&gt;&amp;amp;", "&lt;U+202E&gt;shop", "&lt;b&gt;&quot;shop"]
    {
        assert!(page.contains(shown), "{shown}");
    }
}

#[test]
fn a_projects_page_links_each_workload_and_draws_one_that_another_reaches() {
    let scratch = Scratch::with_copy_of("samples/stack");
    let needs = "needs: {hosts: [{name: \"cache:6379/tcp\", reason: sessions}]}\nevidence:";
    scratch.edit("security/shop.yaml", "evidence:", needs);
    let page = page(&scratch, "security");
    assert!(page.contains("0 of 5 workloads approved") && page.contains("DRAFT"));
    for number in 1..=5 {
        assert!(page.contains(&format!("href=\"#workload-{number}\"")));
        assert!(page.contains(&format!("id=\"workload-{number}\"")));
    }
    assert!(drawing(&page).contains("<g class=\"workload\"><title>cache:6379/tcp</title>"));
    assert!(drawing(&page).contains("<g class=\"outside\"><title>api.shop.test:443/tcp</title>"));
}
