//! The code as evidence: what the programs and libraries that ran are able to call.

mod elf;
mod excerpts;
mod go;
mod members;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use members::Members;

use crate::catalog::calls_behind;
use crate::posture::AbsPath;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    /// Each program that ran, with its loader and libraries. A script holds no functions, and
    /// brings in its interpreter. Empty when the image's tar was not given.
    pub files: BTreeMap<AbsPath, CodeFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CodeFile {
    pub soname: Option<String>,
    /// The functions that it imports, and those of Go's that it holds, where they bear on system calls.
    pub functions: Result<BTreeSet<String>, Unreadable>,
}

/// Why a file does not show what it can call. Each completes "PATH …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Unreadable {
    #[strum(to_string = "is not in the image's tar")]
    Missing,
    #[strum(to_string = "needs a library that is not in the image's tar")]
    LacksLibrary,
    #[strum(to_string = "is statically linked, so it has no imports")]
    Static,
    #[strum(to_string = "is packed, or stripped of the tables that name its functions")]
    Packed,
    #[strum(to_string = "is damaged")]
    Damaged,
    #[strum(to_string = "is not a 64-bit ELF file for x86_64 or aarch64")]
    Foreign,
    #[strum(to_string = "has symbol tables that are too large to read")]
    TooLarge,
}

impl From<Unreadable> for CodeFile {
    fn from(reason: Unreadable) -> Self {
        Self { soname: None, functions: Err(reason) }
    }
}

impl Code {
    /// A path that two images share can call what either of its files can.
    pub(super) fn merge(&mut self, other: Self) {
        for (path, file) in other.files {
            match (self.files.get_mut(&path).map(|kept| &mut kept.functions), file.functions) {
                (Some(Ok(kept)), Ok(more)) => kept.extend(more),
                (Some(Err(_)), _) => {}
                (_, functions) => drop(self.files.insert(path, CodeFile { functions, ..file })),
            }
        }
    }
}

/// Whether a function's name says something about system calls. No other name is kept.
fn is_telling(function: &str) -> bool {
    matches!(function, "syscall" | "dlopen" | "dlmopen") || !calls_behind(function).is_empty()
}
