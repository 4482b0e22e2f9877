//! `--cap-add`, `--cap-drop` and `--privileged`.

use super::{Container, Flag};
use crate::baseline::{Baseline, Origin, Setting};
use crate::catalog::{Capability, CapabilitySet, Engine};
use crate::input::Result;
use crate::posture::Axis;

impl Container {
    pub(super) fn apply_capabilities(&self, baseline: &mut Baseline) -> Result<()> {
        let (adds_all, added) = self.capabilities(Flag::CapAdd, baseline)?;
        let (drops_all, dropped) = self.capabilities(Flag::CapDrop, baseline)?;
        let disputed = added.without(added.without(dropped));
        if self.engine == Engine::Podman
            && (!disputed.is_empty() || (adds_all.is_some() && drops_all.is_some()))
        {
            let place = self.last(Flag::CapAdd).map_or(&Origin::Unstated, |term| &term.origin);
            return Err(place.error(
                "a capability is both added and dropped, which Podman refuses",
                "keep one of the two flags",
            ));
        }
        let privileged = self.switch(Flag::Privileged)?;
        baseline.posture.capabilities = match (privileged, adds_all, drops_all) {
            (Some(_), _, _) => CapabilitySet::ALL,
            (None, Some(_), _) => CapabilitySet::ALL.without(dropped),
            (None, None, Some(_)) => added,
            (None, None, None) => self.engine.default_capabilities().without(dropped).union(added),
        };
        // Podman hands what is added to a user other than root, too.
        if self.engine == Engine::Podman {
            let handed = if adds_all.is_some() { baseline.posture.capabilities } else { added };
            baseline.ambient_capabilities = self.effective_capabilities.unwrap_or(handed);
        }
        if let Some(origin) = privileged {
            baseline.origins.retain(|setting, _| !matches!(setting, Setting::Capability(_)));
            baseline.expose_privileged(origin);
        }
        for term in self.all(Flag::CapAdd).filter(|_| privileged.is_none()) {
            if let Ok(capability) = term.value().parse() {
                baseline.set_origin(Setting::Capability(capability), &term.origin);
            }
        }
        if let Some(origin) = privileged.or(adds_all).or(drops_all) {
            baseline.set_origin(Setting::Axis(Axis::Capabilities), origin);
        }
        Ok(())
    }

    /// Where the flag says `ALL`, if it does, and the capabilities that it names.
    fn capabilities(
        &self,
        flag: Flag,
        baseline: &mut Baseline,
    ) -> Result<(Option<&Origin>, CapabilitySet)> {
        let (mut all, mut named) = (None, CapabilitySet::NONE);
        for term in self.all(flag).filter(|term| term.is_known()) {
            for name in term.value().split(',').map(str::trim).filter(|name| !name.is_empty()) {
                if name.eq_ignore_ascii_case("all") {
                    all = Some(&term.origin);
                    continue;
                }
                let capability = name.parse::<Capability>().map_err(|invalid| {
                    let problem = term
                        .public()
                        .map_or(format!("{} is not a Linux capability", term.written()), |_| {
                            invalid.problem
                        });
                    term.error(problem, "correct the name; the engine refuses it too")
                })?;
                named.insert(capability);
                baseline.set_origin(Setting::Capability(capability), &term.origin);
            }
        }
        Ok((all, named))
    }
}
