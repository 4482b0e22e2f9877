//! Tells an export of any release by how it begins. A file that only quotes one is the user's.

use std::sync::LazyLock;

use regex::Regex;

use crate::input::fixed_regex;

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let openings = [
        // A header's comment may be wrapped at any blank.
        r"(?:#.*\n)*#.*,(?:\r?\n#)? +from(?:\r?\n#)? +sandbox-harden\.",
        r"# (?:runx\.hardening\.v1\r?\n|Hardening profiles?: |Applying the profile of )",
        r"<!DOCTYPE html>.*<title>Hardening profiles?: ",
        r#"\[?\s*\{\s*(?:"hardening_profile":|"packet": "runx\.hardening\.v1")"#,
        r#"\{\s*"ociVersion": "[0-9.]+",\s*"annotations": \{\s*"sandbox-harden\.notes""#,
        r#"\{\s*"defaultAction":(?s:.*)"comment": ".*A seccomp profile holds calls only"#,
    ];
    fixed_regex(&format!("^\u{feff}?(?:{})", openings.join("|")))
});

pub fn is_an_export(text: &str) -> bool {
    OPENING.is_match(text)
}
