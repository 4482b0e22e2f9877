//! How a unit's egress is held: by nftables rules on its cgroup, by systemd's address lists, or not.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::Plan;
use crate::catalog::Capability;
use crate::derive::enforcement::{NAMES_BY_ADDRESS, Shortfall};
use crate::derive::phrases::short_list;
use crate::derive::{HostGrant, Item};
use crate::posture::{Axis, DNS_PORT, Destination, Egress, EgressIndex, Host};

const WAYS_PAST: [(Capability, &str, &str); 3] = [
    (Capability::NetAdmin, "net-admin", "change the host's firewall and routes"),
    (Capability::NetRaw, "net-raw", "send packets that the rules do not see"),
    (Capability::SysAdmin, "sys-admin", "leave its cgroup"),
];

pub const RESOLVED: &str = "/run/systemd/resolve";

pub enum Network<'a> {
    /// The unit's own settings let nothing out.
    Closed,
    Open {
        cause: &'static str,
        why: String,
    },
    /// `IPAddressAllow=`, with each name pinned to the addresses in the recording.
    ByAddress(Vec<HostRule<'a>>),
    Firewall(Firewall<'a>),
}

/// What lets one granted host through.
pub struct HostRule<'a> {
    pub item: &'a Item,
    pub destinations: BTreeSet<Destination>,
}

pub struct Firewall<'a> {
    pub rules: Vec<HostRule<'a>>,
    /// The names whose addresses are followed, with those in the recording.
    pub names: BTreeMap<String, BTreeSet<IpAddr>>,
    /// The names that only resolve.
    pub lookups: Vec<(String, &'a Item)>,
    /// Whether a query for any other name is refused.
    pub checks_lookups: bool,
    /// Whether queries may go to the host's own name servers, since no resolver is granted.
    pub borrows_resolvers: bool,
}

impl<'a> Plan<'a> {
    pub fn network(&self) -> Network<'a> {
        if self.keeps_baseline() && self.proposal.baseline.posture.egress == Egress::None {
            return Network::Closed;
        }
        if self.is_a_users() {
            let is_local =
                |family: &String| ["AF_UNIX", "AF_NETLINK", "none"].contains(&family.as_str());
            let why = "a user's manager can load no firewall rules".into();
            let is_closed =
                self.socket_families().is_some_and(|families| families.iter().all(is_local));
            return if is_closed {
                Network::Closed
            } else {
                Network::Open { cause: "user-unit", why }
            };
        }
        match self.obstacle_to_helpers() {
            None => Network::Firewall(self.firewall()),
            Some(obstacle) => self.by_address(&format!("no rules are loaded, since {obstacle}")),
        }
    }

    fn hosts(&self) -> impl Iterator<Item = (&'a Item, &'a Destination, &'a HostGrant)> {
        self.granted.items().filter_map(|item| item.host().map(|(host, grant)| (item, host, grant)))
    }

    fn by_address(&self, aside: &str) -> Network<'a> {
        if self.proposal.takes_inbound {
            let why = format!("IPAddressDeny= would cut the workload's clients off too ({aside})");
            return Network::Open { cause: "listens", why };
        }
        let floor = self.unit.map(|_| self.proposal.baseline.posture.egress.index());
        let mut rules = Vec::new();
        for (item, _, grant) in self.hosts() {
            let mut destinations = BTreeSet::new();
            for reach in &grant.reach {
                let found = pinned(reach, grant, floor.as_ref());
                if found.is_empty() {
                    let host = &reach.host;
                    let why =
                        format!("systemd has no host names, and no address of {host} is known");
                    return Network::Open { cause: "no-address", why };
                }
                destinations.extend(found);
            }
            rules.push(HostRule { item, destinations });
        }
        Network::ByAddress(rules)
    }

    pub fn firewall(&self) -> Firewall<'a> {
        let floor = &self.proposal.baseline.posture.egress;
        let (mut rules, mut names) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        let mut has_pattern = false;
        for (item, destination, grant) in self.hosts() {
            let mut destinations = BTreeSet::new();
            for reach in &grant.reach {
                let host = match reach.host {
                    Host::Peers(_) | Host::Any => &destination.host,
                    _ => &reach.host,
                };
                match host {
                    // No lookup gives a pattern's addresses, so only its port can be held.
                    Host::Pattern(_) => {
                        has_pattern = true;
                        let wide = reach.with_host(Host::Any);
                        let is_no_wider = self.keeps_baseline() || floor.allows(&wide);
                        destinations.extend(is_no_wider.then_some(wide));
                        continue;
                    }
                    Host::Name(name) => {
                        names.entry(name.clone()).or_default().extend(&grant.addresses);
                    }
                    _ => {}
                }
                destinations.insert(reach.with_host(host.clone()));
            }
            rules.push(HostRule { item, destinations });
        }
        let has_resolver = self.resolvers().next().is_some();
        // With a resolver and no name, the recording did not show what is looked up.
        let knows_names = !has_pattern
            && self.proposal.unbounded_egress.is_none()
            && (!has_resolver || self.proposal.items.iter().any(Item::has_name));
        let lookups: Vec<_> =
            self.granted.lookups().map(|(name, item)| (name.to_string(), item)).collect();
        let borrows_resolvers =
            !has_resolver && (has_pattern || !names.is_empty() || !lookups.is_empty());
        let checks_lookups = knows_names || !(has_resolver || borrows_resolvers);
        Firewall { rules, names, lookups, checks_lookups, borrows_resolvers }
    }

    /// The host's services that look names up from their own cgroup, split into those that the recording
    /// shows in use and those to hide. A program that cannot reach one asks a nameserver itself.
    pub fn lookup_services(&self) -> (Vec<&'static str>, Vec<&'static str>) {
        let reached = &self.proposal.life.sockets_reached;
        let is_used = |folder: &&str| {
            reached
                .iter()
                .any(|socket| socket.is_within(folder) || socket.is_within(format!("/var{folder}")))
        };
        [RESOLVED, "/run/nscd"].into_iter().partition(is_used)
    }

    /// The approved destinations that take in the DNS port.
    pub fn resolvers(&self) -> impl Iterator<Item = &Destination> {
        self.approved.egress.destinations().filter(|destination| {
            destination.ports.is_none_or(|ports| (ports.first..=ports.last).contains(&DNS_PORT))
        })
    }

    pub(super) fn network_shortfalls(&self) -> Vec<Shortfall> {
        let mut shortfalls = match self.network() {
            Network::Closed => return Vec::from_iter(self.lookups_by_the_host()),
            Network::Open { cause, why } => {
                return vec![Shortfall::open_egress(cause, self.proposal, self.granted, &why)];
            }
            Network::ByAddress(rules) => self.address_shortfalls(&rules),
            Network::Firewall(firewall) => self.firewall_shortfalls(&firewall),
        };
        shortfalls.extend(self.lookups_by_the_host());
        let kept = WAYS_PAST.iter().filter(|(one, ..)| self.approved.capabilities.contains(*one));
        shortfalls.extend(kept.map(|(capability, cause, way)| {
            escape(cause, format!("The workload keeps {capability}, with which it can {way}."))
        }));
        if self.starts_as_root() && !self.protects_cgroups() {
            let what = "The service is root and can write /sys/fs/cgroup, so it can leave the cgroup \
                whose egress is limited.";
            shortfalls.push(escape("leaves-cgroup", what.into()));
        }
        shortfalls
    }

    fn lookups_by_the_host(&self) -> Option<Shortfall> {
        let used = short_list(self.lookup_services().0);
        let what = format!(
            "It asks the host's service at {used}, which looks up any name for it. The recorder hides that \
             socket, so record it again."
        );
        (!used.is_empty()).then(|| Shortfall::partial(Axis::Egress, "lookup-service", what))
    }

    fn address_shortfalls(&self, rules: &[HostRule<'_>]) -> Vec<Shortfall> {
        let all = rules.iter().flat_map(|rule| &rule.destinations);
        let whole =
            all.map(|one| Destination { host: one.host.clone(), ports: None, protocol: None });
        let open: Vec<_> = whole.filter(|whole| !self.approved.egress.allows(whole)).collect();
        let what = "systemd has no ports, so every port of an approved address is reachable.";
        let shortfall = || Shortfall::partial(Axis::Egress, "no-ports", what).leaving(&open);
        (!open.is_empty()).then(shortfall).into_iter().collect()
    }

    fn firewall_shortfalls(&self, firewall: &Firewall<'_>) -> Vec<Shortfall> {
        let mut shortfalls = Vec::new();
        let all = || firewall.rules.iter().flat_map(|rule| &rule.destinations);
        let wide: BTreeSet<_> = all().filter(|one| one.host == Host::Any).collect();
        if !wide.is_empty() {
            let what = format!(
                "nftables cannot hold a pattern of names, so this lets through {}.",
                short_list(&wide)
            );
            let is_all = wide.iter().any(|one| one.ports.is_none() && one.protocol.is_none());
            shortfalls.push(if is_all {
                Shortfall::none(Axis::Egress, "no-patterns", what)
            } else {
                Shortfall::partial(Axis::Egress, "no-patterns", what).leaving(wide)
            });
        }
        if !firewall.checks_lookups {
            let what = "Any name can be looked up, since the approved names are not an exact list.";
            shortfalls.push(Shortfall::partial(Axis::Egress, "any-lookup", what));
        }
        if !firewall.names.is_empty() {
            let what = format!(
                "The rules hold {} by the addresses that the host gives every 15 seconds. After a \
                 restart of systemd-resolved, its new socket looks up any name until this unit restarts.",
                short_list(firewall.names.keys())
            );
            shortfalls.push(Shortfall::partial(Axis::Egress, NAMES_BY_ADDRESS, what));
        }
        if self.unit.is_some_and(|unit| unit.forgives_the_loader) {
            let what = "SuccessExitStatus= holds the signal by which the rules' loader fails, so the unit \
                starts even if they do not load; take SIGVTALRM out of it.";
            shortfalls.push(escape("forgives-loader", what.into()));
        }
        if self.unit.is_some_and(|unit| unit.leaves_processes) {
            let what = "The rules go when the unit stops, and its KillMode= or SendSIGKILL= lets \
                processes live on after that.";
            shortfalls.push(escape("outlives-rules", what.into()));
        }
        shortfalls
    }
}

fn escape(cause: &'static str, what: String) -> Shortfall {
    Shortfall::partial(Axis::Egress, cause, what).leaving([Axis::Egress])
}

/// The addresses that a name had in the recording, limited to those that `floor`, the lists
/// being replaced, allows.
fn pinned(
    reach: &Destination,
    grant: &HostGrant,
    floor: Option<&EgressIndex<'_>>,
) -> Vec<Destination> {
    if matches!(reach.host, Host::Network(_)) {
        return vec![reach.clone()];
    }
    let floor = floor.filter(|floor| floor.allows(reach));
    let addresses = grant.addresses.iter().map(|address| reach.with_host(Host::address(*address)));
    addresses.filter(|address| floor.is_none_or(|floor| floor.allows(address))).collect()
}
