//! The text of a unit file.

use crate::export::common::yaml_writer::comment;

#[derive(Default)]
pub struct Unit(pub String);

impl Unit {
    pub fn set(&mut self, key: &str, value: impl AsRef<str>) {
        self.0 += &format!("{key}={}\n", value.as_ref());
    }

    pub fn comment(&mut self, text: &str) {
        self.0 += &comment(text, "");
    }

    pub fn gap(&mut self) {
        self.0.push('\n');
    }
}
