//! One section of a Quadlet file, in which users' text stays text.

use indexmap::IndexSet;

use crate::export::yaml_writer::comment;
use crate::input::{Error, Result, is_hidden, visible};

pub struct Section(String);

impl Section {
    pub fn new(name: &str) -> Self {
        Self(format!("[{name}]\n"))
    }

    pub fn text(self) -> String {
        self.0
    }

    pub fn comment(&mut self, text: &str) {
        self.0 += &comment(text, "");
    }

    pub fn clear<'a>(&mut self, keys: impl IntoIterator<Item = &'a str>) {
        let keys: IndexSet<_> = keys.into_iter().collect();
        self.0.extend(keys.iter().map(|key| format!("{key}=\n")));
    }

    /// For a key that takes the rest of its line as it is.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if value.chars().any(is_hidden) || value.ends_with(['\\', ' ']) {
            return Err(Error::new(
                format!("a Quadlet file cannot say `{key}={}`", visible(value)),
                "take it out of the baseline, or use the docker format",
            ));
        }
        self.0 += &format!("{key}={value}\n");
        Ok(())
    }

    /// For a key that splits its value into words.
    pub fn set_words<'a>(
        &mut self,
        key: &str,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        self.set(key, &words.into_iter().map(quoted).collect::<Vec<_>>().join(" "))
    }
}

fn quoted(word: &str) -> String {
    if !word.is_empty() && !word.contains([' ', '\n', '"', '\'', '\\']) {
        return word.into();
    }
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// So that systemd fills in nothing.
pub fn escaped(text: &str) -> String {
    text.replace('%', "%%").replace('$', "$$")
}

pub fn fixed_by_podman_args(what: &str, place: &str) -> Error {
    Error::new(
        format!(
            "a drop-in cannot take back {what}, which PodmanArgs= or the pod gives the container"
        ),
        format!("move it to {place} in the container's file"),
    )
}
