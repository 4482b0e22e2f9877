//! Which calls the workload needs, and on what basis, before they are checked against the baseline.

use std::collections::BTreeSet;

use super::limits;
use crate::catalog::socket_family::{AF_INET, AF_INET6, AF_PACKET, AF_UNIX};
use crate::catalog::{CallSet, Capability, CapabilitySet, Syscall, WorkloadClass};
use crate::derive::{Basis, CallGrant, Inputs, ItemId};
use crate::evidence::{Behavior, Sightings, SocketKind};
use crate::posture::{ArgumentSet, Axis, Destination, Host, Protocol, Seccomp, engine_filter};

/// The calls without which a capability does nothing.
const CALLS_OF_CAPABILITIES: [(Capability, &[&str]); 7] = [
    (Capability::Chown, &["chown", "fchown", "fchownat", "lchown"]),
    (Capability::Kill, &["kill"]),
    (Capability::Mknod, &["mknod", "mknodat"]),
    (Capability::Setgid, &["setgid", "setgroups", "setregid", "setresgid"]),
    (Capability::Setpcap, &["capget", "capset", "prctl"]),
    (Capability::Setuid, &["setresuid", "setreuid", "setuid"]),
    (Capability::SysChroot, &["chdir", "chroot"]),
];

/// One use of one call. A call can have several: `socket` has one for each family.
pub struct CallNeed {
    pub call: Syscall,
    pub grant: CallGrant,
    pub is_sensitive: bool,
}

impl CallNeed {
    /// An ordinary use: within Docker's limits, and for `socket` the usual families.
    pub fn usual(call: Syscall, basis: Basis, set: &str, reason: &str, ordinary: &Seccomp) -> Self {
        let arguments = match call.name() {
            "socket" => limits::network_families(),
            "clone" | "personality" => ordinary.allowed(call),
            _ => ArgumentSet::any(),
        };
        let grant = CallGrant {
            arguments,
            basis,
            set: set.into(),
            reason: reason.into(),
            seen: Sightings::default(),
        };
        Self { call, grant, is_sensitive: call.is_sensitive() }
    }

    fn with_arguments(mut self, arguments: ArgumentSet) -> Self {
        self.grant.arguments = arguments;
        self
    }

    fn sensitive_if(mut self, is_sensitive: bool) -> Self {
        self.is_sensitive |= is_sensitive;
        self
    }
}

pub fn observed(behavior: &Behavior, ordinary: &Seccomp) -> Vec<CallNeed> {
    let mut needs = Vec::new();
    for (call, seen) in &behavior.calls {
        let use_of = |call: Syscall, seen: &Sightings| {
            let reason = if seen.succeeded {
                "the workload makes it"
            } else {
                "the workload makes it, though it only ever failed"
            };
            let mut need = CallNeed::usual(call, Basis::Observed, "traced", reason, ordinary);
            need.grant.seen = seen.clone();
            need
        };
        let exact = |call: Syscall, arguments: ArgumentSet, seen: &Sightings| {
            use_of(call, seen)
                .sensitive_if(!arguments.within(&ordinary.allowed(call)))
                .with_arguments(arguments)
        };
        match call.name() {
            "socket" if !behavior.sockets.is_empty() => {
                needs.extend(behavior.sockets.iter().map(|(kind, seen)| {
                    exact(*call, limits::of_socket(*kind), seen).sensitive_if(kind.raw)
                }));
            }
            "personality" if !behavior.personalities.is_empty() => {
                needs.extend(
                    behavior.personalities.iter().map(|(persona, seen)| {
                        exact(*call, limits::of_personality(*persona), seen)
                    }),
                );
            }
            _ => needs.push(use_of(*call, seen)),
        }
    }
    // A filter cannot read clone3's flags, so namespaces are always granted through clone.
    let Some(call) = Syscall::named("clone") else { return needs };
    for (flags, seen) in &behavior.namespace_clones {
        let mut need = CallNeed::usual(
            call,
            Basis::Observed,
            "traced",
            "the workload creates namespaces",
            ordinary,
        );
        need.grant.seen = seen.clone();
        needs.push(need.with_arguments(limits::of_clone(*flags)).sensitive_if(true));
    }
    needs
}

/// The calls that the request and the reviewers state.
pub fn stated(inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    let need = |(id, reason): &(ItemId, String)| match id {
        ItemId::Call(call) => {
            Some(CallNeed::usual(*call, Basis::Documented, "stated", reason, ordinary))
        }
        _ => None,
    };
    inputs.documented.iter().filter_map(need).collect()
}

/// What it takes to reach a host that no recording shows.
pub fn of_a_client(inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    of_set(CallSet::NetworkClient, Basis::Implied, "network client", inputs, ordinary)
}

/// The protocols and kinds of host that the recordings show a client for.
pub fn known_clients(behavior: &Behavior) -> BTreeSet<ClientKind> {
    let mut kinds = BTreeSet::new();
    // Without the calls, as in a firewall's log, a contact says nothing of how it was made.
    for (to, contact) in behavior.egress.iter().filter(|_| !behavior.sockets.is_empty()) {
        let addresses = contact.addresses.iter().map(|at| to.with_host(Host::address(*at)));
        kinds.extend(addresses.chain([to.clone()]).map(|to| client_kind(&to)));
    }
    kinds
}

/// A protocol, and for an address whether it is IPv6.
pub type ClientKind = (Option<Protocol>, Option<bool>);

pub fn client_kind(to: &Destination) -> ClientKind {
    let is_ipv6 = match &to.host {
        Host::Network(network) => Some(network.addr().is_ipv6()),
        _ => None,
    };
    (to.protocol, is_ipv6)
}

pub fn of_capability(
    capability: Capability,
    inputs: &Inputs<'_>,
    ordinary: &Seccomp,
) -> Vec<CallNeed> {
    let reason = format!("{capability} is used through this call");
    let implied = |name: &str| {
        let call = Syscall::named(name).filter(|call| call.exists_on(inputs.arch))?;
        Some(CallNeed::usual(call, Basis::Implied, "implied", &reason, ordinary))
    };
    if capability == Capability::NetRaw {
        let raw_socket = |family| {
            let arguments = limits::of_socket(SocketKind { family, raw: true });
            Some(implied("socket")?.with_arguments(arguments).sensitive_if(true))
        };
        return [AF_INET, AF_INET6, AF_PACKET].into_iter().filter_map(raw_socket).collect();
    }
    let rows = CALLS_OF_CAPABILITIES.iter().filter(|(known, _)| *known == capability);
    rows.flat_map(|(_, names)| names.iter().copied()).filter_map(implied).collect()
}

/// What a recorder lists whether or not it saw it.
pub fn padded(behavior: &Behavior, ordinary: &Seccomp) -> Vec<CallNeed> {
    const REASON: &str = "the recorder lists it in every profile, so the workload may not make it";
    let need = |(call, seen): (&Syscall, &Sightings)| {
        let mut need = CallNeed::usual(*call, Basis::Assumed, "recorder", REASON, ordinary);
        need.grant.seen = seen.clone();
        need
    };
    let unseen =
        behavior.padded_calls.iter().filter(|(call, _)| !behavior.calls.contains_key(call));
    unseen.map(need).collect()
}

/// From `seccomp_base`, or from the class when nothing was recorded.
pub fn assumed(inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    if let Some(engine) = inputs.request.seccomp_base {
        let base = engine_filter(engine, CapabilitySet::NONE, inputs.arch);
        let (set, reason) = (
            format!("{engine} default"),
            format!("it is in {engine}'s default profile, which the request names as its base"),
        );
        let of_base = |call: Syscall| {
            let limit =
                if call.is_sensitive() { ArgumentSet::any() } else { ordinary.allowed(call) };
            CallNeed::usual(call, Basis::Assumed, &set, &reason, ordinary)
                .with_arguments(base.allowed(call).intersect(&limit))
        };
        return base.allowed_calls(inputs.arch).map(of_base).collect();
    }
    let Some(class) = inputs.request.workload.class.filter(|_| !inputs.is_settled(Axis::Seccomp))
    else {
        return Vec::new();
    };
    let also_serves = inputs.threat.takes_inbound.as_ref().map(|_| WorkloadClass::WebService);
    let of_class = |class: WorkloadClass| {
        let is_local = matches!(class, WorkloadClass::BatchJob | WorkloadClass::Cli);
        of_set(class.assumed_calls(), Basis::Assumed, &class.to_string(), inputs, ordinary)
            .into_iter()
            .map(move |need| {
                if is_local && need.call.name() == "socket" {
                    need.with_arguments(limits::families([AF_UNIX]))
                } else {
                    need
                }
            })
    };
    [Some(class), also_serves].into_iter().flatten().flat_map(of_class).collect()
}

/// What runs under the filter before the workload does: the runtime, and the engine's init process.
pub fn of_runtime(inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    let mut needs = of_set(CallSet::Runtime, Basis::Runtime, "runtime", inputs, ordinary);
    if inputs.baseline.deployment.container().has_init {
        needs.extend(of_set(CallSet::Init, Basis::Runtime, "init", inputs, ordinary));
    }
    let newer = of_set(CallSet::NewerRuntime, Basis::Runtime, "runtime", inputs, ordinary);
    // The workload already starts under the baseline, so its runtime needs no call that
    // the baseline forbids.
    let floor = &inputs.baseline.posture.seccomp;
    let further = newer
        .into_iter()
        .chain(of_own_init(inputs, ordinary))
        .chain(of_notifying(inputs, ordinary));
    needs.extend(further.filter(|need| !floor.allowed(need.call).is_empty()));
    needs
}

/// A service that was recorded outside its unit had nobody to notify.
fn of_notifying(inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    let must_notify = inputs.baseline.deployment.unit().is_some_and(|unit| unit.must_notify);
    let mut reached = inputs.behavior.life.sockets_reached.iter();
    if !must_notify || reached.any(|socket| socket.as_str().ends_with("/systemd/notify")) {
        return Vec::new();
    }
    let local = |need: CallNeed| match need.call.name() {
        "socket" => need.with_arguments(limits::families([AF_UNIX])),
        _ => need,
    };
    of_set(CallSet::Notify, Basis::Implied, "notify", inputs, ordinary)
        .into_iter()
        .map(local)
        .collect()
}

fn of_own_init(inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    let set = inputs.target.init_calls.or(inputs.today.init_calls);
    let set = set.filter(|_| inputs.baseline.deployment.container().has_init);
    set.map_or(Vec::new(), |set| of_set(set, Basis::Runtime, "init", inputs, ordinary))
}

pub fn of_set(
    set: CallSet,
    basis: Basis,
    name: &str,
    inputs: &Inputs<'_>,
    ordinary: &Seccomp,
) -> Vec<CallNeed> {
    set.calls(inputs.arch)
        .map(|(call, reason)| CallNeed::usual(call, basis, name, reason, ordinary))
        .collect()
}
