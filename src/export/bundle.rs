//! Every format at once, with instructions.

use strum::IntoEnumIterator;

use super::{Format, Rendered, Subject, render};

pub const INSTRUCTIONS: &str = "README.md";

pub struct Bundle {
    /// A file has no text where its format cannot say this profile.
    pub files: Vec<(&'static str, Option<String>)>,
    pub limits: Vec<String>,
}

pub fn bundle(subject: &Subject<'_>) -> Bundle {
    let files = Format::iter()
        .map(|format| {
            (format.file_name(), render(format, subject).ok().map(|rendered| rendered.text))
        })
        .collect();
    Bundle { files, limits: Vec::new() }
}

pub fn instructions(_subject: &Subject<'_>) -> Rendered {
    Rendered::description(String::new())
}
