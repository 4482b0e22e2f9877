//! The architectures a profile can be made for.

use std::str::FromStr;

use strum::Display;

use super::Invalid;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum Arch {
    #[default]
    #[strum(to_string = "x86_64")]
    X86_64,
    #[strum(to_string = "aarch64")]
    Aarch64,
    /// For an image that runs on either.
    /// One filter serves both, since every aarch64 call also exists by name on x86_64.
    #[strum(to_string = "x86_64 and aarch64")]
    Both,
}

impl Arch {
    /// A seccomp profile's `architectures`.
    pub fn seccomp_names(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["SCMP_ARCH_X86_64"],
            Self::Aarch64 => &["SCMP_ARCH_AARCH64"],
            Self::Both => &["SCMP_ARCH_X86_64", "SCMP_ARCH_AARCH64"],
        }
    }

    pub fn with(self, other: Self) -> Self {
        if self == other { self } else { Self::Both }
    }

    pub fn covers(self, other: Self) -> bool {
        self.with(other) == self
    }

    /// The single architectures that it stands for.
    pub fn each(self) -> impl Iterator<Item = Self> {
        [Self::X86_64, Self::Aarch64].into_iter().filter(move |one| self.covers(*one))
    }
}

impl FromStr for Arch {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.to_lowercase().trim_start_matches("linux/") {
            "x86_64" | "x86-64" | "amd64" => Ok(Self::X86_64),
            "aarch64" | "arm64" => Ok(Self::Aarch64),
            "both" | "x86_64 and aarch64" => Ok(Self::Both),
            _ => Err(Invalid::new(
                format!("`{text}` is not a supported architecture"),
                "write x86_64 or aarch64, or both",
            )),
        }
    }
}
