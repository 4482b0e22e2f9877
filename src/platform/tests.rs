use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::load;
use crate::catalog::Arch;
use crate::input::{BaselineSource, NamedFile};

const FIXTURES: &[&str] = &[
    "compose.yaml",
    "run.sh",
    "inspect.json",
    "config.json",
    "manifests.yaml",
    "app.service",
    "profile.json",
    "packet.yaml",
];

/// What the readers give a meaning to, and characters wider than a byte.
const SPLINTERS: &[&str] = &[
    "",
    "\n",
    " ",
    "\\",
    "\\\n",
    "'",
    "\"",
    "`",
    "$",
    "${",
    "${A:-",
    "$(",
    "}",
    "[",
    "]",
    "{",
    ":",
    ",",
    "=",
    "~",
    "%",
    "#",
    "<<",
    "-",
    "--",
    "*a",
    "&a ",
    "!reset ",
    "null",
    "é",
    "日",
    "\u{a0}",
    "99999999999999999999",
    "/../",
];

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_a_remedy(
        name in select(FIXTURES),
        edits in prop::collection::vec((any::<Index>(), 0..6usize, select(SPLINTERS)), 1..4),
    ) {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/baseline").join(name);
        let mut characters: Vec<_> = fs::read_to_string(fixture).unwrap().chars().collect();
        for (place, removed, splinter) in edits {
            let start = place.index(characters.len());
            characters.splice(start..characters.len().min(start + removed), splinter.chars());
        }
        let folder = tempfile::tempdir().unwrap();
        let file = NamedFile::new(folder.path(), name);
        fs::write(&file.path, String::from_iter(characters)).unwrap();
        let name = (name == "compose.yaml").then(|| "web".to_string());
        let read = load(&BaselineSource::Files { files: vec![file], name }, Arch::X86_64);
        let shown = format!("{read:?}");
        prop_assert!(!shown.contains("canary"));
        match read {
            Ok(baseline) => prop_assert!(baseline.understood.is_some()),
            Err(error) => prop_assert!(error.file.is_some() && !error.remedy.is_empty()),
        }
    }

    #[test]
    fn any_command_line_is_read_or_refused_with_its_place(
        flag in select(&["-v ", "--mount ", "--tmpfs=", "--security-opt ", "-", "--network "][..]),
        splinters in prop::collection::vec(select(SPLINTERS), 0..8),
    ) {
        let text = format!("docker run {flag}{}", splinters.concat());
        if let Err(error) = load(&BaselineSource::Prose { text, place: None, folder: "".into() }, Arch::X86_64) {
            prop_assert!(error.file.is_some());
        }
    }
}
