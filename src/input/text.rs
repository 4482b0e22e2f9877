//! Small files as text, however they were saved.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Error, Result};

/// The limit for a request, a baseline, a summary or a theme.
pub const MOST_FILE_BYTES: u64 = 8 << 20;

/// A file, and the name that outputs call it by: as the user wrote it, so that they do not
/// depend on where the request is checked out.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedFile {
    pub name: String,
    pub path: PathBuf,
}

impl NamedFile {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self {
            name: name.to_string(),
            path: if name == "-" { name.into() } else { folder.join(name) },
        }
    }

    pub fn at(path: &Path) -> Self {
        Self { name: path.display().to_string(), path: path.into() }
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }
}

/// UTF-8 with `\n` line ends and no byte-order mark.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Text {
    pub name: String,
    pub content: String,
}

impl Text {
    /// Refuses an empty file too.
    pub fn read(file: &NamedFile) -> Result<Self> {
        let text = if file.is_stdin() {
            Self::from_reader("standard input", std::io::stdin())?
        } else {
            let opened = File::open(&file.path)
                .map_err(|error| Error::reading(file.path.display(), &error))?;
            Self::from_reader(&file.name, opened)?
        };
        if text.content.trim().is_empty() {
            return Err(text.error(
                "the file is empty",
                "check that it was saved, and that this is the right one",
            ));
        }
        Ok(text)
    }

    pub fn read_even_if_empty(file: &NamedFile) -> Result<Self> {
        let opened = File::open(&file.path).map_err(|error| Error::reading(&file.name, &error))?;
        Self::from_reader(&file.name, opened)
    }

    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        reader
            .take(MOST_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::reading(name, &error))?;
        if bytes.len() as u64 > MOST_FILE_BYTES {
            let remedy = "check that this is the right file; only evidence may be larger";
            return Err(Error::new("the file is over the limit of 8 MiB", remedy).in_file(name));
        }
        Self::from_bytes(name, &bytes)
    }

    /// With no limit, for a file that only grows.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let content = decode(bytes).map_err(|error| error.in_file(name))?;
        Ok(Self {
            name: name.to_string(),
            content: content.replace("\r\n", "\n").replace('\r', "\n"),
        })
    }

    /// A file copied from a page may keep the Markdown fences around it.
    pub fn without_fences(mut self) -> Self {
        if self.content.trim_start().starts_with("```") {
            let rows =
                self.content.lines().map(|row| if row.starts_with("```") { "" } else { row });
            self.content = rows.collect::<Vec<_>>().join("\n");
        }
        self
    }

    pub fn error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error::new(problem, remedy).in_file(&self.name)
    }
}

/// UTF-8, or whichever encoding a byte-order mark names.
fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let problem = "this is a binary file, or UTF-16 without a byte-order mark";
        return Err(Error::new(problem, "check that this is the right file, and save it as UTF-8"));
    }
    if is_malformed {
        let line = text.split('\n').position(|line| line.contains(char::REPLACEMENT_CHARACTER));
        let error =
            Error::new(format!("the text is not {}", encoding.name()), "save the file as UTF-8");
        return Err(error.at_line(line.unwrap_or(0) as u64 + 1));
    }
    // Files joined end to end carry a byte-order mark on later lines too.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_ends_give_the_same_text() {
        let little: Vec<u8> =
            "\u{feff}a: é\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = "\u{feff}a: é\nb\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [&little, &big, "\u{feff}a: é\rb\r".as_bytes()] {
            assert_eq!(Text::from_reader("f", bytes).unwrap().content, "a: é\nb\n");
        }
    }

    #[test]
    fn other_bytes_are_refused_with_the_cause() {
        let error = |bytes: &[u8]| Text::from_reader("f", bytes).unwrap_err().to_string();
        assert!(error(b"a\nb: caf\xe9").starts_with("f:2: the text is not UTF-8"));
        assert!(error(b"\xff\xfea\0\n\0\0\xd8").starts_with("f:2: the text is not UTF-16LE"));
        assert!(error(b"a\0:\0").contains("UTF-16 without a byte-order mark"));
        assert!(error(b"\x7fELF\x02\0\0").contains("binary"));
        assert!(error(&vec![b'a'; (8 << 20) + 1]).contains("8 MiB"));
    }
}
