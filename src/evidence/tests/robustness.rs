use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::evidence::excerpt;
use crate::testing::seeded;

const NGINX: &str = include_str!("../../../samples/nginx/nginx.strace");
const SPLINTERS: &[&str] = &[
    "\"",
    "\\",
    "<",
    ">",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ", ",
    " = ",
    "\n",
    "\0",
    "é",
    "/*",
    "../",
    "-",
    "99999999999999999999",
    "0x",
    " <unfinished ...>\n",
    "[pid 9] ",
    "strace: Process 9 attached\n",
    "\n9 vfork( <unfinished ...>\n",
    "\nwrite(1, \"x\\n\", 2x\n",
    "\n8 +++ exited with 0 +++\n",
];

/// The text with some stretches replaced by bits of syntax.
fn damaged(text: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec((any::<Index>(), 0..12_usize, select(SPLINTERS)), 1..60).prop_map(
        move |edits| {
            let mut text = text.clone();
            for (place, length, splinter) in edits {
                let start = place.index(text.len());
                text.splice(start..text.len().min(start + length), splinter.bytes());
            }
            text
        },
    )
}

/// It is refused with a remedy, or else every citation leads to a line.
fn is_handled(content: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f"), content).unwrap();
    match read(&[NamedFile::new(folder.path(), "f")], &Context::default(), &mut |_, _| {}) {
        Ok(behavior) => behavior
            .calls
            .values()
            .take(1)
            .flat_map(|seen| seen.citations.first())
            .all(|citation| {
                excerpt(citation, 200).unwrap().iter().any(|(number, _)| *number == citation.line)
            }),
        Err(error) => error.file.is_some() && !error.remedy.is_empty(),
    }
}

fn busy_lines() -> Vec<u8> {
    let lines = NGINX.lines().skip(160).take(200).map(|line| format!("{line}\n"));
    (START.to_string() + &lines.collect::<String>()).into_bytes()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn no_trace_causes_a_panic(content in damaged(busy_lines())) {
        prop_assert!(is_handled(&content));
    }

    #[test]
    fn no_audit_log_causes_a_panic(
        content in damaged(super::coverage::record("2F617070", 49, "0x0").repeat(20).into()),
    ) {
        prop_assert!(is_handled(&content));
    }

    #[test]
    fn no_listing_causes_a_panic(
        text in damaged(format!("{FILES}/a cap_kill=ep\n").into()),
        archive in damaged(super::listings::archive()),
    ) {
        prop_assert!(is_handled(&text) && is_handled(&archive));
    }
}

#[test]
fn symlink_loops_and_endless_paths_end() {
    let deep = "d/".repeat(5000);
    let calls = format!(
        "symlink(\"l/l\", \"/own/l\") = 0\ncreat(\"/own/l/f\", 0644) = 3\n\
         mkdir(\"/own/{deep}\", 0777) = 0\nrename(\"/own/d\", \"/own/d/d\") = 0"
    );
    assert_eq!(joined(listed(&calls).writes.keys()), "/own");
}

#[test]
fn a_trace_that_an_editor_retyped_gives_the_same_grants_and_a_warning() {
    let plain = whole(
        r#"connect(3, {sa_family=AF_INET, sin_port=htons(443), sin_addr=inet_addr("192.0.2.9")}, 16 <unfinished ...>
        <... connect resumed>) = 0
        write(3, "a) \"b"..., 99) = 99
        creat("/srv/out/f", 0644) = 4
        --- SIGALRM {si_signo=SIGALRM} ---"#,
    );
    let curly = plain.replace("(\"", "(\u{201c}").replace('"', "\u{201d}");
    let retyped = curly.replace("...", "\u{2026}").replace("---", "\u{2014}");
    let windows: Vec<_> =
        plain.bytes().map(|byte| if byte == b'"' { 0x94 } else { byte }).collect();
    for text in [curly.as_bytes(), retyped.as_bytes(), &windows] {
        let behavior = read_files(&[("t", text)], &Context::default()).unwrap();
        assert_eq!(joined(behavior.egress.keys()), "192.0.2.9:443/tcp");
        assert_eq!(joined(behavior.writes.keys()), "/srv/out");
        assert_eq!(joined(behavior.life.signals_received.keys()), "SIGALRM");
        assert!(notes(&behavior).contains("curly quotes") && behavior.settled.len() == 4);
    }
}
