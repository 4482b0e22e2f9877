//! A baseline in a few words of our own.

use std::fmt::Display;

use super::{Baseline, Origin, Setting};
use crate::catalog::{Arch, CapabilitySet, Syscall};
use crate::posture::{Axis, Egress};

const MOST_LISTED: usize = 6;

/// `a, b, c`, cut short when there are many.
pub fn listed<T: Display>(values: impl IntoIterator<Item = T>) -> String {
    listed_up_to(MOST_LISTED, values)
}

pub fn listed_up_to<T: Display>(most: usize, values: impl IntoIterator<Item = T>) -> String {
    let mut values = values.into_iter();
    let shown: Vec<_> = values.by_ref().take(most).map(|value| value.to_string()).collect();
    match values.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl Baseline {
    /// For a baseline read from files.
    pub fn in_words(&self, arch: Arch) -> String {
        let filter = &self.posture.seccomp;
        let allowed = filter.allowed_calls(arch).count();
        let filter = match (self.origin(&Setting::Axis(Axis::Seccomp)), filter.default.lets_run()) {
            (_, true) if filter.rules().all(|(_, rule)| rule.action.lets_run()) => {
                "no seccomp filter".into()
            }
            (_, true) if allowed == Syscall::on(arch).count() => {
                "seccomp limits only the arguments of some calls".into()
            }
            (_, true) => format!(
                "seccomp allows by default and blocks {} calls",
                Syscall::on(arch).count() - allowed
            ),
            (Origin::Default(engine), false) => format!("{engine}'s default seccomp profile"),
            (_, false) => format!("seccomp allows {allowed} calls"),
        };
        let axes = [
            filter,
            self.capabilities_in_words(),
            self.egress_in_words(),
            self.filesystem_in_words(),
        ];
        let parts: Vec<_> = axes.into_iter().chain(self.extras_in_words()).collect();
        let subject = self.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        subject + &parts.join("; ")
    }

    pub fn capabilities_in_words(&self) -> String {
        let held = self.posture.capabilities;
        let lacking = CapabilitySet::ALL.without(held);
        let names = |set: CapabilitySet| listed(set.iter().map(|one| one.short_name()));
        match (held.len(), lacking.len()) {
            (0, _) => "no capabilities".into(),
            (_, 0) => "all capabilities".into(),
            (..=MOST_LISTED, _) => format!("only the capabilities {}", names(held)),
            (_, ..=MOST_LISTED) => format!("all capabilities but {}", names(lacking)),
            (count, _) => format!("{count} capabilities"),
        }
    }

    pub fn egress_in_words(&self) -> String {
        match &self.posture.egress {
            Egress::Open => "open egress".into(),
            Egress::None => "no egress".into(),
            Egress::Allowlist(destinations) => format!("egress only to {}", listed(destinations)),
        }
    }

    pub fn filesystem_in_words(&self) -> String {
        let filesystem = &self.posture.filesystem;
        let (root, others, mode) = match filesystem.readonly {
            true => ("read-only root", &filesystem.writable_paths, "writable"),
            false => ("writable root", &filesystem.readonly_paths, "read-only"),
        };
        if others.is_empty() {
            root.into()
        } else {
            format!("{root} with {} {mode}", listed(others))
        }
    }

    /// What it sets beside the four axes.
    pub fn extras_in_words(&self) -> impl Iterator<Item = String> {
        let user = self.user.written.as_ref().map(|user| format!("user {user}"));
        self.no_new_privileges.then(|| "no-new-privileges".to_string()).into_iter().chain(user)
    }
}
