//! A seccomp filter for one architecture, with the meaning that runc and libseccomp give it.

use std::collections::BTreeMap;
use std::fmt;

use super::{ArgumentSet, Clause};
use crate::catalog::{Arch, Syscall};

/// From the most lenient to the harshest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Allow,
    /// Lets the call run, and logs it.
    Log,
    /// A tracer decides. Counted as a refusal, since the profile alone grants nothing.
    Trace,
    /// A supervisor decides. Counted as a refusal too.
    Notify,
    Errno(u16),
    Trap,
    KillThread,
    KillProcess,
}

impl Action {
    pub const EPERM: Self = Self::Errno(1);
    pub const ENOSYS: Self = Self::Errno(38);

    pub fn lets_run(self) -> bool {
        self <= Self::Log
    }

    pub fn is_fatal(self) -> bool {
        self >= Self::Trap
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Allow => f.write_str("allow"),
            Self::Log => f.write_str("allow and log"),
            Self::Trace => f.write_str("ask the tracer"),
            Self::Notify => f.write_str("ask the supervisor"),
            Self::EPERM => f.write_str("EPERM"),
            Self::ENOSYS => f.write_str("ENOSYS"),
            Self::Errno(number) => write!(f, "errno {number}"),
            Self::Trap => f.write_str("SIGSYS"),
            Self::KillThread => f.write_str("kill the thread"),
            Self::KillProcess => f.write_str("kill the process"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FilterRule {
    pub action: Action,
    pub when: Clause,
}

impl FilterRule {
    pub fn always(action: Action) -> Self {
        Self { action, when: Clause::ALWAYS }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seccomp {
    pub default: Action,
    /// For each call: one rule without conditions, or any number with them.
    rules: BTreeMap<Syscall, Vec<FilterRule>>,
}

impl Seccomp {
    pub fn new(default: Action) -> Self {
        Self { default, rules: BTreeMap::new() }
    }

    /// Adds a rule as libseccomp does: the first one without conditions beats all the others.
    /// A reader skips a rule whose action is the default first, as runc does.
    pub fn add(&mut self, call: Syscall, rule: FilterRule) {
        let rules = self.rules.entry(call).or_default();
        if rules.first().is_some_and(|first| first.when == Clause::ALWAYS) {
            return;
        }
        if rule.when == Clause::ALWAYS {
            rules.clear();
        }
        rules.push(rule);
    }

    pub fn allow(&mut self, call: Syscall, arguments: &ArgumentSet) {
        for when in arguments.clauses() {
            self.add(call, FilterRule { action: Action::Allow, when: *when });
        }
    }

    /// Forgets the call's rules, so that the default applies.
    pub fn clear(&mut self, call: Syscall) {
        self.rules.remove(&call);
    }

    pub fn rules(&self) -> impl Iterator<Item = (Syscall, FilterRule)> + '_ {
        self.rules.iter().flat_map(|(call, rules)| rules.iter().map(|rule| (*call, *rule)))
    }

    pub fn rules_for(&self, call: Syscall) -> &[FilterRule] {
        self.rules.get(&call).map_or(&[], Vec::as_slice)
    }

    /// The arguments with which `call` runs. Where an allowing and a refusing condition overlap,
    /// libseccomp's answer depends on its version, so the refusal counts.
    pub fn allowed(&self, call: Syscall) -> ArgumentSet {
        let rules = self.rules_for(call);
        // Nearly every call has no rule or one plain one, and each comparison asks about all of them.
        let outright = match rules {
            [] => Some(self.default),
            [only] if only.when == Clause::ALWAYS => Some(only.action),
            _ => None,
        };
        if let Some(action) = outright {
            return if action.lets_run() { ArgumentSet::any() } else { ArgumentSet::default() };
        }
        let matching = |lets_run: bool| -> ArgumentSet {
            rules
                .iter()
                .filter(|rule| rule.action.lets_run() == lets_run)
                .map(|rule| rule.when)
                .collect()
        };
        let allowed = if self.default.lets_run() { ArgumentSet::any() } else { matching(true) };
        allowed.minus(&matching(false))
    }

    /// The calls that run for at least some arguments.
    pub fn allowed_calls(&self, arch: Arch) -> impl Iterator<Item = Syscall> + '_ {
        Syscall::on(arch).filter(|call| !self.allowed(*call).is_empty())
    }

    /// Tightens each call of `arch` to what `other` allows. `other` is the same profile, loaded for `arch`.
    pub fn narrow_to(&mut self, other: &Self, arch: Arch) {
        for call in Syscall::on(arch) {
            let (mine, theirs) = (self.allowed(call), other.allowed(call));
            if mine.within(&theirs) {
                continue;
            }
            let rules = if theirs.within(&mine) {
                other.rules_for(call).to_vec()
            } else {
                vec![FilterRule::always(Action::EPERM)]
            };
            self.rules.insert(call, rules);
        }
    }

    /// Whether everything that runs under this filter runs under `other`.
    pub fn within(&self, other: &Self, arch: Arch) -> bool {
        Syscall::on(arch).all(|call| self.allowed(call).within(&other.allowed(call)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::posture::Test;

    #[test]
    fn the_first_rule_without_conditions_wins_in_either_order() {
        let call = Syscall::named("setns").unwrap();
        let sometimes = FilterRule { action: Action::Allow, when: Clause::on(0, Test::Eq(1)) };
        let outcome = |rules: &[FilterRule]| {
            let mut filter = Seccomp::new(Action::ENOSYS);
            rules.iter().for_each(|rule| filter.add(call, *rule));
            filter.allowed(call)
        };
        assert!(outcome(&[sometimes, FilterRule::always(Action::EPERM)]).is_empty());
        assert!(outcome(&[FilterRule::always(Action::EPERM), sometimes]).is_empty());
        assert!(
            outcome(&[FilterRule::always(Action::Log), FilterRule::always(Action::EPERM)]).is_any()
        );
    }
}
