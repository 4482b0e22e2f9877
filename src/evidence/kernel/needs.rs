//! Records that a call needed a capability, and who made it.

use super::Step;
use super::actors::Key;
use super::credentials::Credentials;
use crate::catalog::Capability;
use crate::evidence::ledger::{Attempt, Holder};
use crate::evidence::listing::Image;
use crate::evidence::rules::Rule;
use crate::evidence::{PrivilegedAct, Sightings, Verb};

/// The observation that would settle whether an act needs its capability; none if it surely does.
pub type Doubt = Option<&'static str>;

pub const WITHOUT_IT: Doubt =
    Some("a run without it: programs often carry on when this is refused");

impl Step<'_, '_> {
    /// Records that the call, if it succeeded, needed the rule's capability.
    /// `describe` gives the subject and the action, as "opened /etc/shadow for reading".
    pub(super) fn need(
        &mut self,
        rule: Rule,
        doubt: Doubt,
        describe: impl Fn(&Image) -> (String, String),
    ) {
        let Some(capability) = rule.capability() else { return };
        let who = self.task.credentials.get();
        if who.holds(capability) || rule.is_self_evident() || !self.call.succeeded() {
            self.need_capability(capability, rule, doubt, describe);
        } else if !who.has_own_users {
            self.record(Holder::Ambient, who.user.effective, (capability, rule, doubt), describe);
        }
    }

    /// As `need`, for an act that proves the capability was held.
    /// It counts in full even for a user other than root, who may hold it as an ambient capability.
    pub(super) fn need_surely(
        &mut self,
        rule: Rule,
        describe: impl Fn(&Image) -> (String, String),
    ) {
        match rule.capability().filter(|_| self.machine.run.is_recorded_as_another != Some(true)) {
            Some(capability) => self.need_capability(capability, rule, None, describe),
            None => self.need(rule, None, describe),
        }
    }

    /// For an act that the rule's own words describe.
    pub(super) fn need_plainly(&mut self, rule: Rule, doubt: Doubt) {
        let name = self.name();
        self.need(rule, doubt, |_| (String::new(), format!("{} ({name})", rule.act())));
    }

    pub(super) fn need_capability(
        &mut self,
        capability: Capability,
        rule: Rule,
        doubt: Doubt,
        describe: impl Fn(&Image) -> (String, String),
    ) {
        if !self.task.credentials.get().has_own_users {
            self.need_outside_own_users(capability, rule, doubt, describe);
        }
    }

    /// Records a need that applies even inside a user namespace that the workload made.
    pub(super) fn need_outside_own_users(
        &mut self,
        capability: Capability,
        rule: Rule,
        doubt: Doubt,
        describe: impl Fn(&Image) -> (String, String),
    ) {
        let is_known = self.machine.run.is_first_user_known;
        let holder = if is_known { Holder::Known } else { Holder::PerhapsRoot };
        let uid = self.task.credentials.get().user.effective;
        self.record(holder, uid, (capability, rule, doubt), describe);
    }

    /// The baseline's user, while the trace has not shown who runs it and root stands in.
    pub(super) fn deployed_user(&self) -> Option<Credentials> {
        let is_open =
            !self.machine.run.is_first_user_known && !self.task.credentials.get().has_own_users;
        let uid = self.machine.context.deployed.user.filter(|uid| *uid != 0 && is_open)?;
        Some(self.machine.first_credentials(uid))
    }

    /// Records what the call would need if the baseline's user made it.
    pub(super) fn need_as_deployed(
        &mut self,
        rule: Rule,
        doubt: Doubt,
        describe: impl Fn(&Image) -> (String, String),
    ) {
        if let Some((capability, uid)) = rule.capability().zip(self.machine.context.deployed.user)
            && self.call.succeeded()
        {
            self.record(Holder::PerhapsDeployed, uid, (capability, rule, doubt), describe);
        }
    }

    fn record(
        &mut self,
        holder: Holder,
        uid: u32,
        (capability, rule, doubt): (Capability, Rule, Doubt),
        describe: impl Fn(&Image) -> (String, String),
    ) {
        if self.task.is_set_up.get() {
            return;
        }
        if self.call.succeeded() {
            let (key, image) = (Key::Name(rule.name()), &*self.machine.image);
            let subject = (!self.has_noted(Verb::Uses, key)).then(|| describe(image).0);
            if let Some(subject) = subject {
                self.note_act(Verb::Uses, key, |_| (rule.name().into(), subject));
            }
        }
        let (place, call) = (self.place, self.call);
        let (image, ledger) = (&*self.machine.image, &mut self.machine.ledger);
        let citation = || place.cite(Some(call.syscall), describe(image).0);
        if !call.succeeded() {
            call.errno().inspect(|errno| ledger.failure(Attempt::Act(rule), errno, citation()));
            return;
        }
        let act = ledger.acts.by(holder).entry((capability, rule, doubt.is_some()));
        let act = act.or_insert_with(|| {
            let who = match uid {
                _ if holder == Holder::PerhapsRoot && rule.is_self_evident() => "it".to_string(),
                0 => "root".to_string(),
                uid => format!("uid {uid}"),
            };
            PrivilegedAct {
                capability,
                rule: rule.name(),
                what: format!("{who} {}", describe(image).1),
                avoid: rule.avoid().to_string(),
                doubt: doubt.map(str::to_string),
                seen: Sightings::default(),
            }
        });
        act.seen.note(true, citation);
    }
}
