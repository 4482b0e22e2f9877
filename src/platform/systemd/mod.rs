//! systemd's services.

pub(super) mod enforce;
pub(super) mod read;
mod record;
pub(super) mod write;

use std::collections::BTreeMap;

use self::write::drop_in;
use super::{Parts, Target};
use crate::baseline::{Baseline, DROP_IN, Platform};
use crate::derive::enforcement::Enforcer;
use crate::export::Format;
use crate::export::bundle::{Bundle, Group};
use crate::input::Result;
use crate::recorder::Runner;

pub const PARTS: Parts = Parts {
    sources: &[|| Box::new(read::Units::default())],
    top_keys: &[],
    endings: &[".service"],
    targets: &[&Systemd],
    formats: &[Format::SYSTEMD],
};

impl Enforcer {
    pub const SYSTEMD: Self = Self {
        // `RestrictNamespaces=` does it for clone.
        limits_arguments_of: |call| call.name() == "clone",
        ..Self::new("systemd", enforce::shortfalls).with_own_firewall()
    };
}

impl Format {
    pub const SYSTEMD: Self = Self {
        how_to_apply: |subject| Some(drop_in::how_to_apply(subject)),
        patches: |baseline| baseline.deployment.unit().is_some(),
        ..Self::new("systemd", DROP_IN, "a drop-in for a service unit", drop_in::render)
            .in_every_bundle()
    };
}

struct Systemd;

impl Target for Systemd {
    fn enforcer(&self) -> Enforcer {
        Enforcer::SYSTEMD
    }

    fn formats(&self, _: &Baseline) -> &'static [Format] {
        &[Format::SYSTEMD]
    }

    /// Each drop-in lies in the folder that it is installed as.
    fn add_to_bundle(&self, group: &Group<'_>, bundle: &mut Bundle) -> Result<()> {
        let units = group.subjects.iter().map(|subject| format!("{}.service", subject.name));
        let units: Vec<_> = units.collect();
        let mut by_manager = BTreeMap::<_, Vec<_>>::new();
        for (subject, unit) in group.subjects.iter().zip(&units) {
            by_manager.entry(drop_in::manager(subject)).or_default().push(unit);
        }
        for ((folder, systemctl), units) in by_manager {
            let drop_ins = shell_words::join(units.iter().map(|unit| format!("./{unit}.d")));
            let running = shell_words::join(units.iter().map(|unit| unit.replace("@.", "@*.")));
            bundle.commands.insert(format!(
                "# In this folder:\ncp -r {drop_ins} {folder}/\n{systemctl} daemon-reload\n\
                {systemctl} restart -- {running}"
            ));
        }
        group.each().zip(&units).try_for_each(|((name, subject), unit)| {
            bundle.add_in_folder(&format!("{unit}.d/"), name, subject, &[Format::SYSTEMD])
        })
    }

    fn recorder(&self, baseline: &Baseline) -> Option<Runner> {
        let is_a_users = baseline.deployment.unit().is_some_and(|unit| unit.is_a_users);
        (matches!(baseline.platform(), Platform::SYSTEMD | Platform::UNSTATED) && !is_a_users)
            .then_some(record::SYSTEMD)
    }
}
