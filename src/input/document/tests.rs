use super::*;
use crate::input::Text;

fn read(content: &str) -> Result<Node> {
    Ok(documents(&Text { name: "f".into(), content: content.into() })?.remove(0))
}

#[test]
fn own_keys_beat_merged_ones_and_the_first_merge_beats_the_second() {
    let root =
        read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  <<: [*a, *b]\n  x: 3\n").unwrap();
    let seen =
        ["c.x", "c.y", "c.z"].map(|path| (root.at(path).number().unwrap(), root.at(path).line));
    assert_eq!(seen, [(Some(3u8), 5), (Some(1), 1), (Some(2), 2)]);
}

#[test]
fn tags_and_nulls_are_kept() {
    let root = read("a: !reset []\nb: !override\n  - x\nc: null\nd: 'null'\ne: !reset\n").unwrap();
    assert_eq!(
        ["a", "b", "e"].map(|key| root.get(key).tag),
        [Tag::Reset, Tag::Override, Tag::Reset].map(Some)
    );
    assert!(root.has("c") && root.get("c").is_null() && !root.get("d").is_null());
}

#[test]
fn json_may_hold_tabs_and_surrogate_pairs() {
    let root = read("{\n\t\"a\":\t\"\\ud83d\\ude00\",\n\t\"b\":18446744073709551615\n}").unwrap();
    assert_eq!((root.get("b").number(), root.get("b").line), (Ok(Some(u64::MAX)), 3));
}

#[test]
fn errors_name_the_key_and_not_the_value() {
    let error = read("x: 1\na: canary\n").unwrap().at("a.b.c").text().unwrap_err().to_string();
    assert!(
        error.starts_with("f:2: `a` has the wrong kind") && !error.contains("canary"),
        "{error}"
    );
    assert!(
        read("a: 1\na: 2").unwrap_err().to_string().starts_with("f:2: the key `a` is given twice")
    );
    assert!(read("a: {{ .Values.a }}").unwrap_err().remedy.contains("helm template"));
    let misspelt = read("Read-Only: true").unwrap().refuse_misspelt(&["read_only"]);
    assert_eq!(misspelt.unwrap_err().remedy, "did you mean `read_only`?");
}

#[test]
fn aliases_cannot_stack_up_depth() {
    let chain: String = (1..200).map(|n| format!("k{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert!(read(&format!("k0: &a0 x\n{chain}")).unwrap_err().problem.contains("nesting is over"));
}

#[test]
fn alias_growth_and_deep_brackets_are_refused() {
    let doubling: String =
        (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for text in [&format!("k0: &a0 x\n{doubling}"), "a: &a [*a]"] {
        assert!(read(text).unwrap_err().problem.contains("aliases expand"));
    }
    assert!(read(&"[".repeat(1 << 20)).unwrap_err().problem.contains("nesting is over"));
}

#[test]
fn a_bracket_may_close_under_its_key_as_the_engines_allow() {
    let root = read("a:\n  b: [\n  x,\n    \"y\n  z\"\n  ]\n  c: 1\n").unwrap();
    assert_eq!(root.at("a.b").texts().unwrap(), ["x", "y z"]);
}
