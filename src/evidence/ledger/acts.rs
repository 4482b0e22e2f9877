//! The privileged acts of one trace. Some wait until its first user is known.

use rustc_hash::FxHashMap;

use crate::catalog::Capability;
use crate::evidence::rules::Rule;
use crate::evidence::{Behavior, PrivilegedAct};

pub const WHICH_PORTS: &str = "the sandbox's net.ipv4.ip_unprivileged_port_start: Docker sets it to 0, \
    which lets any user bind this port";
const WHICH_USER: &str =
    "the user that it starts as, taken to be root: state it under `runtime: {user: UID}`";
const OWN_USER: &str = "a trace that shows its user from the start, or `runtime: {user: UID}`";

/// By capability, rule and whether they are in doubt.
type Acts = FxHashMap<(Capability, Rule, bool), PrivilegedAct>;

/// Who did an act.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// A process that holds the capability.
    Known,
    /// A process that is not known to hold the capability.
    Ambient,
    /// A first user that the trace has not shown yet, replayed as root.
    PerhapsRoot,
    /// A first user that the trace has not shown yet, replayed as the baseline's user.
    PerhapsDeployed,
}

#[derive(Default)]
pub struct ActLog {
    /// By `Holder`.
    acts: [Acts; 4],
    /// Whether a write may have needed DAC_OVERRIDE. That is stronger evidence than other doubtful accesses.
    has_doubtful_write: bool,
}

impl ActLog {
    pub fn by(&mut self, holder: Holder) -> &mut Acts {
        &mut self.acts[holder as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.acts[Holder::Known as usize].is_empty()
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.acts[Holder::Known as usize].keys().any(|(_, known, _)| *known == rule)
    }

    /// Whether to record a doubtful `Rule::OverrideMode` act.
    /// The first doubtful write discards the earlier acts, and after it only writes are recorded.
    pub fn wants_doubt(&mut self, is_write: bool) -> bool {
        if is_write && !std::mem::replace(&mut self.has_doubtful_write, true) {
            for holder in [Holder::Known, Holder::PerhapsRoot] {
                self.by(holder).remove(&(Capability::DacOverride, Rule::OverrideMode, true));
            }
        }
        is_write || !self.has_doubtful_write
    }

    /// Sorts the provisional acts once the first user is known. One replayed as root's counts in full if the
    /// user is root, or if its success alone proves the capability.
    pub fn settle_first_user(&mut self, uid: u32, deployed: Option<u32>) {
        for ((_, rule, _), mut act) in std::mem::take(self.by(Holder::PerhapsRoot)) {
            if uid != 0 && rule == Rule::LowPort {
                act.doubt = Some(WHICH_PORTS.into());
            }
            if uid == 0 || rule.is_self_evident() {
                self.add(Holder::Known, rule, act);
            } else if !rule.is_about_a_file() {
                act.what = act.what.replacen("root", &format!("uid {uid}"), 1);
                act.doubt.get_or_insert_with(|| OWN_USER.into());
                self.add(Holder::Ambient, rule, act);
            }
        }
        for ((_, rule, _), act) in std::mem::take(self.by(Holder::PerhapsDeployed)) {
            if deployed == Some(uid) {
                self.add(Holder::Ambient, rule, act);
            }
        }
        self.has_doubtful_write &= uid == 0;
    }

    fn add(&mut self, holder: Holder, rule: Rule, act: PrivilegedAct) {
        let entry = self.by(holder).entry((act.capability, rule, act.doubt.is_some()));
        entry.and_modify(|old| old.seen.merge(&act.seen)).or_insert(act);
    }

    /// When the first user stays unknown, marks its file accesses as doubtful, unless another act
    /// shows that it was root.
    pub fn doubt_first_user(&mut self) {
        let is_quiet =
            |(_, rule, is_doubted): &(_, Rule, bool)| *is_doubted || rule.is_about_a_file();
        let acts = self.by(Holder::PerhapsRoot);
        if acts.keys().all(|key| is_quiet(key) || !key.1.shows_root()) {
            for (_, act) in acts.iter_mut().filter(|(key, _)| is_quiet(key)) {
                let earlier = act.doubt.take().map(|doubt| format!("{doubt}; or "));
                act.doubt = Some(earlier.unwrap_or_default() + WHICH_USER);
            }
        }
    }

    pub fn finish(self, behavior: &mut Behavior) {
        let [known, ambient, ..] = self.acts.map(|acts| {
            let mut acts: Vec<_> = acts.into_iter().collect();
            acts.sort_by_key(|((capability, _, is_doubted), act)| {
                (*capability, act.rule, *is_doubted)
            });
            acts.into_iter().map(|(_, act)| act).collect()
        });
        (behavior.privileged_acts, behavior.ambient_acts) = (known, ambient);
    }
}
