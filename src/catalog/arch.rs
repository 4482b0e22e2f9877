//! The architectures a profile can be made for.

use std::str::FromStr;

use strum::Display;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum Arch {
    #[default]
    #[strum(to_string = "x86_64")]
    X86_64,
    #[strum(to_string = "aarch64")]
    Aarch64,
}

impl Arch {
    /// The name in a seccomp profile's `architectures`.
    pub fn seccomp_name(self) -> &'static str {
        match self {
            Self::X86_64 => "SCMP_ARCH_X86_64",
            Self::Aarch64 => "SCMP_ARCH_AARCH64",
        }
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().trim_start_matches("linux/") {
            "x86_64" | "x86-64" | "amd64" => Ok(Self::X86_64),
            "aarch64" | "arm64" => Ok(Self::Aarch64),
            _ => Err(format!("`{text}` is not a supported architecture; write x86_64 or aarch64")),
        }
    }
}
