//! What a unit may reach.

use ipnet::IpNet;

use super::Settings;
use crate::baseline::addresses::{self, MOST_HOLES};
use crate::baseline::{Origin, Setting};
use crate::posture::{Axis, Destination, Egress, Host};

/// AF_INET, AF_INET6 and AF_PACKET.
const OUTWARD_FAMILIES: [u64; 3] = [2, 10, 17];

impl Settings {
    pub(super) fn apply_network(&mut self) {
        let has_no_sockets = self
            .families()
            .filter(|(allowed, _)| !OUTWARD_FAMILIES.iter().any(|family| allowed.contains(family)));
        let joined = self.last("NetworkNamespacePath", |_| Some(()));
        let private = self.switch("PrivateNetwork").filter(|_| joined.is_none());
        if let Some((_, origin)) = joined {
            let what = format!(
                "The network namespace named at {origin} is not in the files; it is assumed to lead outside."
            );
            self.baseline.cannot_tell(
                Axis::Egress,
                what,
                "state what it reaches with IPAddressAllow= and IPAddressDeny=any",
            );
        }
        if let Some(origin) = private.or(has_no_sockets.map(|(_, origin)| origin)) {
            self.baseline.posture.egress = Egress::None;
            return self.baseline.set_origin(Setting::Axis(Axis::Egress), &origin);
        }
        let (allowed, denied) = (self.blocks("IPAddressAllow"), self.blocks("IPAddressDeny"));
        let Some((_, origin)) = denied.first() else { return };
        self.baseline.set_origin(Setting::Axis(Axis::Egress), origin);
        if addresses::everywhere().all(|all| allowed.iter().any(|(block, _)| *block == all)) {
            return;
        }
        let holes: Vec<_> = denied.iter().take(MOST_HOLES).map(|(block, _)| *block).collect();
        if denied.len() > MOST_HOLES {
            let what = format!(
                "Only the first {MOST_HOLES} blocks of IPAddressDeny= are read; the rest count as allowed."
            );
            self.baseline.cannot_tell(Axis::Egress, what, "deny `any`, and list what is allowed");
        }
        let left = addresses::everywhere().flat_map(|all| addresses::without(all, &holes));
        let mut reached = Vec::new();
        for (block, origin) in left.map(|block| (block, origin.clone())).chain(allowed) {
            let destination =
                Destination { host: Host::Network(block), ports: None, protocol: None };
            self.baseline.set_origin(Setting::Destination(destination.clone()), &origin);
            reached.push(destination);
        }
        self.baseline.posture.egress = Egress::only(reached);
    }

    /// Intersects the firewall rules with the unit's other egress settings.
    /// A host name is kept unless those block everything, since its addresses are unknown.
    pub(super) fn apply_firewall(&mut self, rules: &Egress, origin: &Origin) {
        let others = &self.baseline.posture.egress;
        if *rules == Egress::Open || *others == Egress::None {
            return;
        }
        let within_others = |rule: &Destination| match rule.host {
            Host::Network(_) | Host::Any if !others.allows(rule) => {
                let narrower = others.destinations().filter(|block| rule.host.covers(&block.host));
                narrower.map(|block| rule.with_host(block.host.clone())).collect()
            }
            _ => vec![rule.clone()],
        };
        let reached: Vec<_> = rules.destinations().flat_map(within_others).collect();
        self.baseline.set_origin(Setting::Axis(Axis::Egress), origin);
        for destination in &reached {
            self.baseline.set_origin(Setting::Destination(destination.clone()), origin);
        }
        self.baseline.posture.egress = Egress::only(reached);
    }

    fn blocks(&mut self, key: &str) -> Vec<(IpNet, Origin)> {
        let mut blocks = Vec::new();
        for (word, origin) in self.list(&[key]) {
            let written = match word.as_str() {
                "any" => vec!["0.0.0.0/0", "::/0"],
                // Loopback is not egress.
                "localhost" => Vec::new(),
                "link-local" => vec!["169.254.0.0/16", "fe80::/64"],
                "multicast" => vec!["224.0.0.0/4", "ff00::/8"],
                other => vec![other],
            };
            for block in written.into_iter().map(addresses::block) {
                match block {
                    Some(block) => blocks.push((block, origin.clone())),
                    None => self.baseline.note_ignored(
                        Axis::Egress,
                        &origin,
                        "systemd",
                        "write addresses, without host names or ports",
                    ),
                }
            }
        }
        blocks
    }
}
