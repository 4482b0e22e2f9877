//! Stand-ins for characters that would move the cursor, reorder text or hide.

use std::borrow::Cow;

/// For display only; the stored value never changes. The result is one line.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            hidden if is_hidden(hidden) => {
                shown.push_str(&format!("<U+{:04X}>", u32::from(hidden)))
            }
            plain => shown.push(plain),
        }
    }
    Cow::Owned(shown)
}

pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}'
            | '\u{e0000}'..='\u{e007f}')
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn escapes_and_bidirectional_controls_are_shown() {
        assert_eq!(visible("a\x1b[2J\u{202e}b\tc\n日"), "a<U+001B>[2J<U+202E>b\\tc\\n日");
    }
}
