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

/// The call's harmless arguments, and those in words. None for a call that needs no limit.
pub fn harmless_use(call: Syscall) -> Option<(ArgumentSet, &'static str)> {
    let only = |index, test| ArgumentSet::from_iter([Clause::on(index, test)]);
    let requests = || {
        let (index, requests) = call.harmless_requests()?;
        Some(requests.iter().map(|(_, number)| Clause::on(index, Test::Eq(*number))).collect())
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
        "ioctl" => (requests()?, "the modes of its own descriptors and terminal"),
        "prctl" => (requests()?, "its own name and the like"),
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
