//! Which calls a function of libc or of Go's library can make.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::{Arch, Syscall};

const WRAPPERS: &str = include_str!("data/wrappers.tsv");
const UNASKED: &str = "*";
const MUSL: &str = "musl:";
const GO_PACKAGE: &str = "syscall.";

/// glibc's fork calls clone, and syslog writes to a socket: neither makes the call of its name.
const NAMESAKES: [&str; 2] = ["fork", "syslog"];

static BY_FUNCTION: LazyLock<BTreeMap<String, Vec<Syscall>>> = LazyLock::new(|| {
    let mut calls: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for [call, functions] in super::rows(WRAPPERS) {
        for function in functions.split_whitespace() {
            calls.entry(function.to_ascii_lowercase()).or_default().extend(Syscall::named(call));
        }
    }
    calls
});

/// The calls behind an imported symbol, such as `rename`, or a Go function, such as `syscall.Renameat`.
pub fn calls_behind(symbol: &str) -> Vec<Syscall> {
    let function = plain_name(symbol);
    let own_name = function.strip_prefix(GO_PACKAGE).unwrap_or(&function);
    let own_call = (!NAMESAKES.contains(&own_name))
        .then(|| Syscall::named(own_name).or_else(|| Syscall::named(format!("{own_name}64"))));
    let listed = BY_FUNCTION.get(&function).into_iter().flatten().copied();
    own_call.flatten().into_iter().chain(listed).collect()
}

/// Every call that code with these functions can make through libc or Go's runtime.
pub fn reachable_calls<'a>(
    symbols: impl IntoIterator<Item = &'a str>,
    arch: Arch,
    has_musl: bool,
) -> BTreeSet<Syscall> {
    let mut calls = BTreeSet::new();
    for symbol in symbols.into_iter().chain([UNASKED]) {
        calls.extend(calls_behind(symbol));
        if has_musl {
            calls.extend(calls_behind(&format!("{MUSL}{symbol}")));
        }
    }
    for [call, _, older] in super::rows(WRAPPERS) {
        let mut older = older.split_whitespace().filter_map(Syscall::named);
        let is_missing = |older: Syscall| arch.each().any(|one| !older.exists_on(one));
        if older.any(|older| calls.contains(&older) && is_missing(older)) {
            calls.extend(Syscall::named(call));
        }
    }
    calls
}

/// Without the marks of large-file, fortified and re-entrant variants.
fn plain_name(symbol: &str) -> String {
    let symbol = symbol.to_ascii_lowercase();
    if let Some((_, function)) = symbol.split_once("/unix.") {
        return format!("{GO_PACKAGE}{function}");
    }
    let marks = ["_chk", "_2", "_r", "_time64", "64"];
    let unmarked = marks.iter().fold(symbol.trim_start_matches("__"), |name, mark| {
        name.strip_suffix(mark).unwrap_or(name)
    });
    unmarked.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(symbol: &str, call: &str, arch: Arch) -> bool {
        reachable_calls([symbol], arch, false).contains(&call.parse().unwrap())
    }

    #[test]
    fn every_row_names_real_calls_and_plain_functions() {
        for [call, functions, older] in crate::catalog::rows(WRAPPERS) {
            for name in older.split_whitespace().chain([call]) {
                assert!(Syscall::named(name).is_some(), "{name}");
            }
            for function in functions.split_whitespace() {
                assert_eq!(plain_name(function), function.to_ascii_lowercase());
            }
        }
    }

    #[test]
    fn a_wrapper_reaches_its_call_under_every_name() {
        let pairs = [
            ("ftruncate64", "ftruncate"),
            ("pwrite", "pwrite64"),
            ("pwrite64", "pwrite64"),
            ("__recv_chk", "recvfrom"),
            ("posix_fallocate64", "fallocate"),
            ("fork", "clone"),
            ("system", "wait4"),
            ("syscall.Renameat", "renameat"),
            ("syscall.pwrite", "pwrite64"),
            ("vendor/golang.org/x/sys/unix.Flock", "flock"),
            ("internal/poll.Splice", "splice"),
        ];
        for (symbol, call) in pairs {
            assert!(reaches(symbol, call, Arch::X86_64), "{symbol}");
            assert!(!reaches("strlen", call, Arch::X86_64), "{call}");
        }
        assert!(!reaches("__syslog_chk", "syslog", Arch::X86_64));
    }

    #[test]
    fn only_musl_forks_through_fork() {
        let fork = "fork".parse().unwrap();
        assert!(reachable_calls(["fork"], Arch::X86_64, true).contains(&fork));
        assert!(!reaches("fork", "fork", Arch::X86_64));
    }

    #[test]
    fn an_older_wrapper_reaches_the_newer_call_only_where_its_own_is_missing() {
        assert!(reaches("remove", "unlinkat", Arch::Aarch64));
        assert!(!reaches("remove", "unlinkat", Arch::X86_64));
    }
}
