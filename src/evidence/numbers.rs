//! Calls by number, as audit records and an outdated strace give them.

use crate::catalog::{Arch, Syscall};

/// Calls added since Linux 5.1 have one number on every architecture.
const FIRST_SHARED_NUMBER: u32 = 424;

/// A table of call numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Native(Arch),
    /// The 32-bit calls that this architecture also runs.
    Narrow(Arch),
}

impl Abi {
    /// From an audit record's `arch`, raw or interpreted.
    pub fn named(arch: &str) -> Option<Self> {
        match arch.to_ascii_lowercase().trim_start_matches("0x") {
            "c000003e" | "x86_64" => Some(Self::Native(Arch::X86_64)),
            "c00000b7" | "aarch64" => Some(Self::Native(Arch::Aarch64)),
            "40000003" | "i386" => Some(Self::Narrow(Arch::X86_64)),
            "40000028" | "arm" | "armeb" => Some(Self::Narrow(Arch::Aarch64)),
            _ => None,
        }
    }

    pub fn call(self, number: u32) -> Option<Syscall> {
        let number = usize::try_from(number).ok()?;
        let name = match self {
            Self::Native(Arch::Aarch64) => syscalls::aarch64::Sysno::new(number)?.name(),
            Self::Native(_) => syscalls::x86_64::Sysno::new(number)?.name(),
            Self::Narrow(Arch::Aarch64) => syscalls::arm::Sysno::new(number)?.name(),
            Self::Narrow(_) => syscalls::x86::Sysno::new(number)?.name(),
        };
        // The generic table has its own name for this one.
        Syscall::named(if name == "fstatat" { "newfstatat" } else { name.trim_start_matches("r#") })
    }
}

pub fn newer_call(number: u32) -> Option<Syscall> {
    Abi::Native(Arch::X86_64).call(number).filter(|_| number >= FIRST_SHARED_NUMBER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_means_what_its_architecture_says() {
        let name = |arch, number| Abi::named(arch).unwrap().call(number).unwrap().name();
        assert_eq!([name("c000003e", 56), name("c00000b7", 56)], ["clone", "openat"]);
        assert_eq!([name("c00000b7", 79), name("40000003", 132)], ["newfstatat", "getpgid"]);
    }
}
