//! Socket options that take a capability (socket(7), ip(7), ipv6(7), tcp(7)).

use super::Step;
use super::needs::{Doubt, WITHOUT_IT};
use super::task::edit;
use crate::evidence::rules::Rule;

const HIGHEST_FREE_PRIORITY: i64 = 6;
/// The IP options for a loose and a strict source route.
const SOURCE_ROUTES: [u8; 2] = [0x83, 0x89];
const CLOCK_MONOTONIC: u8 = 1;

impl Step<'_, '_> {
    pub(super) fn socket_option(&mut self) {
        let found =
            if self.name() == "getsockopt" { self.read_option() } else { self.set_option() };
        if let Some((rule, doubt)) = found {
            self.need_plainly(rule, doubt);
        }
    }

    fn is_option(&self, level: &str, options: &[&str]) -> bool {
        self.argument(1).is(level) && self.argument(2).is_any(options)
    }

    /// Listing the firewall's rules is as privileged as changing them.
    fn read_option(&self) -> Option<(Rule, Doubt)> {
        let is_firewall = self.is_option("SOL_IP", &["IPT_SO_GET_INFO"])
            || self.is_option("SOL_IPV6", &["IP6T_SO_GET_INFO"]);
        is_firewall.then_some((Rule::TuneNetwork, None))
    }

    fn set_option(&mut self) -> Option<(Rule, Doubt)> {
        if self.is_option("SOL_SOCKET", &["SO_BINDTODEVICE", "SO_BINDTOIFINDEX"]) {
            let (socket, succeeded) = (self.socket_used(), self.call.succeeded());
            let was_bound = socket.get().has_device;
            edit(&socket, |socket| socket.has_device |= succeeded);
            return was_bound.then_some((Rule::ShapePackets, None));
        }
        let given = self.argument(3);
        let value = given.members().next().and_then(|value| value.number());
        let first_byte = || given.string()?.first().copied();
        let is = |level, options: &[&str]| self.is_option(level, options);
        Some(if is("SOL_SOCKET", &["SO_SNDBUFFORCE", "SO_RCVBUFFORCE"]) {
            (Rule::PrivilegedSocketOption, WITHOUT_IT)
        } else if is("SOL_SOCKET", &["SO_MARK"])
            || (is("SOL_SOCKET", &["SO_PRIORITY"]) && value > Some(HIGHEST_FREE_PRIORITY))
        {
            (Rule::MarkPackets, None)
        } else if (is("SOL_SOCKET", &["SO_DEBUG"]) && value > Some(0))
            || is("SOL_TCP", &["TCP_REPAIR"])
            || is("SOL_IP", &["IPT_SO_SET_REPLACE"])
        {
            (Rule::PrivilegedSocketOption, None)
        } else if (is("SOL_IP", &["IP_TRANSPARENT"]) || is("SOL_IPV6", &["IPV6_TRANSPARENT"]))
            && value != Some(0)
        {
            (Rule::TransparentSocket, None)
        } else if is("SOL_NETLINK", &["NETLINK_LISTEN_ALL_NSID"]) {
            (Rule::ListenAllNamespaces, None)
        } else if is("SOL_IPV6", &["IPV6_HOPOPTS", "IPV6_DSTOPTS", "IPV6_RTHDRDSTOPTS"])
            || (is("SOL_IP", &["IP_OPTIONS"])
                && first_byte().is_some_and(|kind| SOURCE_ROUTES.contains(&kind)))
        {
            (Rule::ShapePackets, None)
        } else if (is("SOL_SOCKET", &["SO_PREFER_BUSY_POLL", "SO_BUSY_POLL_BUDGET"])
            && value > Some(0))
            || (is("SOL_SOCKET", &["SO_TXTIME"])
                && first_byte().is_some_and(|clock| clock != CLOCK_MONOTONIC))
            || is("SOL_IP", &["IP_IPSEC_POLICY", "IP_XFRM_POLICY"])
            || is(
                "SOL_IPV6",
                &[
                    "IPV6_IPSEC_POLICY",
                    "IPV6_XFRM_POLICY",
                    "IPV6_JOIN_ANYCAST",
                    "IP6T_SO_SET_REPLACE",
                ],
            )
        {
            (Rule::TuneNetwork, None)
        } else if is("SOL_TCP", &["TCP_CONGESTION"])
            && given
                .string()
                .is_some_and(|name| !name.starts_with(b"reno") && !name.starts_with(b"cubic"))
        {
            (Rule::TuneNetwork, Some("the host's net.ipv4.tcp_allowed_congestion_control"))
        } else {
            return None;
        })
    }
}
