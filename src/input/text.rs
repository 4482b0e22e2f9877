//! Small files as text, however they were saved.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Error, Result};

/// The limit for a request, a baseline, a review file or a theme.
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
        let content = decode(&bytes).map_err(|error| error.in_file(name))?;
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

fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ if bytes.contains(&0) => return Err(binary()),
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let lines_before =
                memchr::memchr_iter(b'\n', &bytes[..error.utf8_error().valid_up_to()]).count();
            Error::new("the text is not UTF-8 or UTF-16", "save the file as UTF-8")
                .at_line(lines_before as u64 + 1)
        })?,
    };
    if text.contains('\0') {
        return Err(binary());
    }
    // Files joined end to end carry a byte-order mark on later lines too.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let decoded: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    decoded
        .ok()
        .filter(|_| odd_byte.is_empty())
        .ok_or_else(|| Error::new("the UTF-16 text is broken", "save the file as UTF-8"))
}

fn binary() -> Error {
    Error::new("this is a binary file, not text", "check that this is the right file")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_ends_give_the_same_text() {
        let little: Vec<u8> =
            "\u{feff}a: é\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = "a: é\nb\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [&little, &big, "\u{feff}a: é\rb\r".as_bytes()] {
            assert_eq!(Text::from_reader("f", bytes).unwrap().content, "a: é\nb\n");
        }
    }

    #[test]
    fn other_bytes_are_refused_with_the_cause() {
        let error = |bytes: &[u8]| Text::from_reader("f", bytes).unwrap_err().to_string();
        assert!(error(b"a\nb: caf\xe9").starts_with("f:2: the text is not UTF-8"));
        assert!(error(b"\x7fELF\x02\0\0").contains("binary"));
        assert!(error(&vec![b'a'; (8 << 20) + 1]).contains("8 MiB"));
    }
}
