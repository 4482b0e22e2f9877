//! Calls that give power only with some arguments, and the uses of them that the margin allows.

use crate::catalog::Syscall;
use crate::catalog::socket_family::AF_UNIX;
use crate::derive::seccomp::limits::of_clone;
use crate::posture::{ArgumentSet, Clause, Test};

/// With MSG_FASTOPEN, sending opens a TCP connection.
const NO_FAST_OPEN: Test = Test::Masked { mask: 0x2000_0000, value: 0 };
const NAMED_PIPE: Test = Test::Masked { mask: 0o170_000, value: 0o010_000 };
/// SOCK_STREAM and SOCK_SEQPACKET. One of a pair of datagram sockets can send to any other.
const CONNECTED_TYPES: [u64; 2] = [1, 5];

/// TCGETS, TCSETS, TCSETSW, TCSETSF, TIOCGPGRP, TIOCSPGRP, TIOCOUTQ, TIOCGWINSZ, FIONREAD, FIONBIO,
/// FIONCLEX, FIOCLEX, FIOASYNC, FICLONE, TCGETS2, TCSETS2, TCSETSW2 and TCSETSF2.
const OWN_DESCRIPTOR: [u64; 18] = [
    0x5401,
    0x5402,
    0x5403,
    0x5404,
    0x540f,
    0x5410,
    0x5411,
    0x5413,
    0x541b,
    0x5421,
    0x5450,
    0x5451,
    0x5452,
    0x4004_9409,
    0x802c_542a,
    0x402c_542b,
    0x402c_542c,
    0x402c_542d,
];

/// Set and get of PDEATHSIG, NAME, CHILD_SUBREAPER and NO_NEW_PRIVS; GET_DUMPABLE, CAPBSET_READ and SET_VMA.
const OWN_SETTINGS: [u64; 11] = [1, 2, 15, 16, 36, 37, 38, 39, 3, 23, 0x5356_4d41];

/// The call's harmless arguments, and those in words. None for a call that needs no limit.
pub fn harmless_use(call: Syscall) -> Option<(ArgumentSet, &'static str)> {
    let only = |index, test| ArgumentSet::from_iter([Clause::on(index, test)]);
    let one_of = |index, values: &[u64]| {
        values.iter().map(|value| Clause::on(index, Test::Eq(*value))).collect()
    };
    let pair =
        |kind| Clause::on(0, Test::Eq(AF_UNIX)).with(1, Test::Masked { mask: 0xf, value: kind });
    Some(match call.name() {
        "clone" => (of_clone(0), "without namespaces"),
        "sendto" | "sendmmsg" => (only(3, NO_FAST_OPEN), "without MSG_FASTOPEN"),
        "sendmsg" => (only(2, NO_FAST_OPEN), "without MSG_FASTOPEN"),
        "socketpair" => (CONNECTED_TYPES.map(pair).into_iter().collect(), "local streams"),
        "mknod" => (only(1, NAMED_PIPE), "named pipes"),
        "mknodat" => (only(2, NAMED_PIPE), "named pipes"),
        "ioctl" => (one_of(1, &OWN_DESCRIPTOR), "the modes of its own descriptors and terminal"),
        "prctl" => (one_of(0, &OWN_SETTINGS), "its own name and the like"),
        _ => return None,
    })
}

/// `sendto` as `send` makes it. With an address it reaches any host by UDP.
pub fn sending_to_the_peer() -> ArgumentSet {
    ArgumentSet::from_iter([Clause::on(3, NO_FAST_OPEN).with(4, Test::Eq(0))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_of_the_margin_has_a_limit_just_where_it_has_a_power() {
        for call in Syscall::all() {
            let is_conditional = call.power().is_some() && !call.gives_new_power();
            assert_eq!(harmless_use(call).is_some(), is_conditional, "{call}");
        }
    }
}
