//! Wildcard patterns, as a policy and OpenSSH's files write them.

/// `*` stands for any text, and `?` for one character.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let text: Vec<_> = text.chars().collect();
    // Whether the pattern so far matches the text up to each length.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;
    for wanted in pattern.chars() {
        if wanted == '*' {
            (1..matched.len()).for_each(|end| matched[end] |= matched[end - 1]);
        } else {
            for (start, character) in text.iter().enumerate().rev() {
                matched[start + 1] = matched[start] && (wanted == '?' || wanted == *character);
            }
            matched[0] = false;
        }
    }
    matched[text.len()]
}

/// For a pattern that is written in the source. One that does not compile must not be skipped,
/// since a scrub would then let secrets through.
#[expect(clippy::expect_used, reason = "the pattern is a constant, and tests run each one")]
pub fn fixed_regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a pattern in the source compiles")
}

#[cfg(test)]
mod tests {
    use super::matches_pattern;

    #[test]
    fn wildcards_match_the_whole_text() {
        assert!(
            matches_pattern("/etc*", "/etc")
                && matches_pattern("*@a.?", "x@a.b")
                && matches_pattern("*", "")
        );
        assert!(
            !matches_pattern("/etc", "/etc/x")
                && !matches_pattern("a*b", "ab c")
                && !matches_pattern("?", "")
        );
    }
}
