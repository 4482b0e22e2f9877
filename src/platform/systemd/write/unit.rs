//! The text of a unit file.

use crate::export::yaml_writer::comment;
use crate::platform::systemd::enforce::Plan;
use crate::platform::systemd::read::helpers::Helper;
use crate::posture::AbsPath;

/// Stand for `%i` and `%I` in a path until it is quoted. No path of a profile holds a control character.
const SPECIFIERS: [(char, char); 2] = [('i', '\u{1}'), ('I', '\u{2}')];

const INDENT: &str = "    ";

/// A drop-in's settings. A helper's arguments may have comments between them.
#[derive(Default)]
pub struct Unit {
    service: String,
    /// The unit that it starts after.
    pub follows: Option<&'static str>,
}

pub enum Argument {
    Word(String),
    Comment(String),
}

impl<T: Into<String>> From<T> for Argument {
    fn from(word: T) -> Self {
        Self::Word(word.into())
    }
}

impl Unit {
    pub fn set(&mut self, key: &str, value: impl AsRef<str>) {
        self.service += &format!("{key}={}\n", value.as_ref());
    }

    /// Several names to a line, each line behind `prefix`.
    pub fn set_in_lines(
        &mut self,
        key: &str,
        prefix: &str,
        names: impl IntoIterator<Item = impl ToString>,
    ) {
        const NAMES_IN_A_LINE: usize = 7;
        let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
        for line in names.chunks(NAMES_IN_A_LINE) {
            self.set(key, format!("{prefix}{}", line.join(" ")));
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.service += &comment(text, "");
    }

    pub fn gap(&mut self) {
        if !self.service.is_empty() && !self.service.ends_with("\n\n") {
            self.service.push('\n');
        }
    }

    /// With its arguments on the same line.
    pub fn run(&mut self, helper: Helper, arguments: &[&str]) {
        let words = arguments.iter().map(|word| format!(" {}", literal(word)));
        self.set(helper.key(), start(helper) + &words.collect::<String>());
    }

    /// With an argument on each line.
    pub fn run_with_lines(&mut self, helper: Helper, arguments: Vec<Argument>) {
        let (mut text, mut comments) = (start(helper), String::new());
        for argument in arguments {
            match argument {
                Argument::Comment(reason) => comments += &comment(&reason, INDENT),
                Argument::Word(word) => {
                    let comments = std::mem::take(&mut comments);
                    text += &format!(" \\\n{comments}{INDENT}{}", literal(&word));
                }
            }
        }
        self.set(helper.key(), text);
    }

    pub fn text(&self) -> String {
        let follows = self.follows.map(|unit| format!("[Unit]\nAfter={unit}\n\n"));
        format!("{}[Service]\n{}\n", follows.unwrap_or_default(), self.service.trim_end())
    }
}

fn start(helper: Helper) -> String {
    let words: Vec<_> = helper.words().iter().map(|word| quoted(word)).collect();
    format!("{}{}", helper.prefixes(), words.join(" ")).replace('\n', &format!(" \\\n{INDENT}"))
}

/// A command's word in which systemd expands no variable.
fn literal(word: &str) -> String {
    quoted(&word.replace('$', "$$"))
}

fn quoted(word: &str) -> String {
    let is_bare =
        |character: char| character.is_ascii_alphanumeric() || "/-_.=:${}".contains(character);
    if !word.is_empty() && word.chars().all(is_bare) {
        return word.into();
    }
    format!("'{}'", with_specifiers(&word.replace('\\', "\\\\").replace('\'', "'\"'\"'")))
}

/// Only those that `per_instance` put there are specifiers.
fn with_specifiers(text: &str) -> String {
    let restore = |text: String, (letter, mark)| text.replace(mark, &format!("%{letter}"));
    SPECIFIERS.into_iter().fold(text.replace('%', "%%"), restore)
}

/// The path as each instance of a template has it, for `path_word` or a helper's argument.
pub fn per_instance(plan: &Plan<'_>, path: &AbsPath) -> String {
    plan.per_instance(path).map_or(path.to_string(), |form| {
        let mark =
            SPECIFIERS.iter().filter(|(letter, _)| *letter == form.specifier).map(|one| one.1);
        format!("{}{}{}", form.before, String::from_iter(mark), form.after)
    })
}

/// One word of a path list.
pub fn path_word(prefix: &str, path: &str, suffix: &str) -> String {
    let text = format!("{prefix}{}{suffix}", with_specifiers(path));
    if text.contains([' ', '"', '\'', '\\', '#', ';']) {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        text
    }
}
