//! A container's settings that a sign-off covers, whatever creates it.

use crate::baseline::{Baseline, PlatformFacts};

pub fn of(baseline: &Baseline) -> PlatformFacts {
    let (mut facts, container) = (PlatformFacts::default(), baseline.deployment.container());
    facts.set("security options", &container.other_security_options);
    facts.set("network mode", &container.network_mode);
    facts.set("networks", &container.networks);
    facts.switch("init", container.has_init);
    facts
}
