//! Calls and capabilities, without those that belong to the runtime or the recorder.

use super::Observed;
use crate::catalog::{Capability, Syscall};
use crate::evidence::gaps::RECORD;
use crate::evidence::ledger::Place;
use crate::evidence::{PrivilegedAct, Sightings, SocketKind};
use crate::posture::Axis;

/// The rule of a capability that a recorder saw the kernel check. Review files hold this name.
pub const RULE: &str = "recorded-check";

/// With these a runtime builds the container, and recorders attach before it has finished.
const SET_UP_CALLS: &str = "mount umount2 pivot_root setns unshare keyctl sethostname setdomainname \
    mount_setattr move_mount open_tree fsopen fsconfig fsmount bpf";
/// The kernel asks for these in passing, as on `mmap` and `fork`, and a runtime uses them to set up.
const NOISY_CAPABILITIES: [Capability; 6] = [
    Capability::SysAdmin,
    Capability::NetAdmin,
    Capability::SysResource,
    Capability::SysPtrace,
    Capability::SysModule,
    Capability::Setpcap,
];

/// What a recorder knows of a capability check.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// The workload held the capability, and the kernel's answer decided the call.
    Used,
    /// Only that the kernel asked, of the workload or of its runtime.
    Asked,
    Refused,
}

impl Observed<'_> {
    /// `is_padding` if the recorder lists the call whether or not it saw it.
    pub fn call(&mut self, name: &str, is_padding: bool, place: Place<'_>) {
        let Some(call) = Syscall::named(name) else {
            let why = "this release knows no such calls, and the profile will deny them";
            return self.note(Axis::Seccomp, name, why, place);
        };
        if SET_UP_CALLS.split_whitespace().any(|known| known == name) {
            let why = "these are left out as the container runtime's own; if the workload makes one, \
                state it under `needs.syscalls`";
            return self.note(Axis::Seccomp, name, why, place);
        }
        let calls =
            if is_padding { &mut self.behavior.padded_calls } else { &mut self.behavior.calls };
        calls.entry(call).or_default().note(true, || place.cite(Some(call), String::new()));
        // Which programs and libraries made the calls is not known.
        self.behavior.life.has_unlisted_code = true;
    }

    pub fn socket(&mut self, kind: SocketKind, place: Place<'_>) {
        self.call("socket", false, place);
        let citation = || place.cite(Syscall::named("socket"), String::new());
        self.behavior.sockets.entry(kind).or_default().note(true, citation);
    }

    pub fn capability(&mut self, name: &str, check: Check, place: Place<'_>) {
        let capability = match name.parse() {
            // The kernel asks for it first, and takes DAC_OVERRIDE instead, which cannot reach host files.
            Ok(Capability::DacReadSearch) => Capability::DacOverride,
            Ok(capability) => capability,
            Err(_) => return self.unread.note(place, false),
        };
        let is_noisy = NOISY_CAPABILITIES.contains(&capability);
        let left_out = match check {
            Check::Refused => Some(
                "the workload did not hold these when the kernel asked, so they are not granted",
            ),
            Check::Asked if is_noisy => Some(
                "the kernel asks for these in passing and runtimes use them, so they are left out; \
                if the workload needs one, state it under `needs.capabilities`",
            ),
            _ => None,
        };
        if let Some(why) = left_out {
            return self.note(Axis::Capabilities, capability.name(), why, place);
        }
        // Nothing but binding a low port makes the kernel ask for that one.
        let is_proven =
            capability == Capability::NetBindService || (check == Check::Used && !is_noisy);
        let acts = &mut self.behavior.privileged_acts;
        let known = acts
            .iter()
            .position(|act| (act.capability, act.doubt.is_none()) == (capability, is_proven));
        let index = known.unwrap_or(acts.len());
        acts.extend(
            known.is_none().then(|| PrivilegedAct {
                capability,
                rule: RULE,
                what: format!("it did something for which the kernel checked {capability}"),
                avoid: "find the act in a trace, which names it".into(),
                doubt: (!is_proven)
                    .then(|| format!("a trace, as a check is no proof of a need: {RECORD}")),
                seen: Sightings::default(),
            }),
        );
        acts[index].seen.note(true, || place.cite(None, capability.to_string()));
    }
}
