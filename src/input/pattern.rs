//! Wildcard patterns, as a policy and OpenSSH's files write them.

/// `*` stands for any text, and `?` for one character.
#[inline]
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    // Each file of a trace meets a few hundred patterns, and their ends rule out nearly all.
    let agree = |wanted, found| matches!(wanted, Some(b'*' | b'?')) || wanted == found;
    agree(pattern.bytes().next(), text.bytes().next())
        && agree(pattern.bytes().next_back(), text.bytes().next_back())
        && matches_throughout(pattern, text)
}

fn matches_throughout(pattern: &str, text: &str) -> bool {
    let (mut wanted, mut rest) = (pattern.chars(), text.chars());
    // Where to go on from if the last star has to stand for one more character.
    let mut retry = None;
    loop {
        let next = wanted.next();
        if next == Some('*') {
            retry = Some((wanted.clone(), rest.clone()));
            continue;
        }
        match (next, rest.next(), &mut retry) {
            (None, None, _) => return true,
            (Some(one), Some(found), _) if one == '?' || one == found => {}
            (_, Some(_), Some((after_star, start))) => {
                start.next();
                (wanted, rest) = (after_star.clone(), start.clone());
            }
            _ => return false,
        }
    }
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
