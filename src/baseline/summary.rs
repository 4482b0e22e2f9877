//! A baseline in a few words of our own.

use std::fmt::Display;

use super::Baseline;
use crate::catalog::CapabilitySet;
use crate::posture::Egress;

const MOST_LISTED: usize = 6;

/// `a, b, c`, cut short when there are many.
pub fn listed<T: Display>(values: impl IntoIterator<Item = T>) -> String {
    let mut values = values.into_iter();
    let shown: Vec<_> = values.by_ref().take(MOST_LISTED).map(|value| value.to_string()).collect();
    match values.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

impl Baseline {
    pub(super) fn capabilities_in_words(&self) -> String {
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

    pub(super) fn egress_in_words(&self) -> String {
        match &self.posture.egress {
            Egress::Open => "open egress".into(),
            Egress::None => "no egress".into(),
            Egress::Allowlist(destinations) => format!("egress only to {}", listed(destinations)),
        }
    }

    pub(super) fn filesystem_in_words(&self) -> String {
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
    pub(super) fn extras_in_words(&self) -> impl Iterator<Item = String> {
        let user = self.user.written.as_ref().map(|user| format!("user {user}"));
        self.no_new_privileges.then(|| "no-new-privileges".to_string()).into_iter().chain(user)
    }
}
