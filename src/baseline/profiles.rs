//! Which seccomp profile a workload runs under: the one it names, or one given beside it.

use std::rc::Rc;

use super::loader::{Candidate, Loader, SeccompFile, file_name};
use super::seccomp::{self, Dialect};
use super::summary::listed;
use super::{Baseline, Origin, Setting};
use crate::catalog::Engine;
use crate::input::document::Node;
use crate::input::{Error, NamedFile, Result};
use crate::posture::{Action, Axis, Seccomp, engine_filter};

const MOST_BASES: usize = 8;

/// What the deployment asks for.
pub enum Wanted {
    Unconfined,
    EngineDefault,
    Inline(Node),
    Named { name: String, file: Option<NamedFile> },
}

pub fn profile_name(path: &str) -> String {
    file_name(path).trim_end_matches(".json").to_string()
}

impl Loader {
    /// Sets the baseline's filter, once its capabilities are settled.
    pub fn apply_filter(
        &mut self,
        wanted: Wanted,
        origin: &Origin,
        engine: Engine,
        baseline: &mut Baseline,
    ) -> Result<()> {
        let dialect = match engine {
            Engine::Containerd => Dialect::Oci,
            Engine::Docker => Dialect::Docker,
            Engine::Podman | Engine::CriO => Dialect::Podman,
        };
        if let Some(profile) = self.given_for(&wanted, baseline)? {
            return self.load_profile(&profile, dialect, baseline);
        }
        baseline.set_origin(Setting::Axis(Axis::Seccomp), origin);
        baseline.posture.seccomp = engine_filter(engine, baseline.posture.capabilities, self.arch);
        match wanted {
            Wanted::Unconfined => baseline.posture.seccomp = Seccomp::new(Action::Allow),
            Wanted::EngineDefault => {}
            Wanted::Inline(body) => seccomp::load(&body, &[], dialect, self.arch, baseline)?,
            Wanted::Named { name, file } => {
                match file.map(|file| self.referred_document(&file)).transpose()?.flatten() {
                    Some(body) if body.has("defaultAction") || body.entries()?.is_empty() => {
                        seccomp::load(&body, &[], dialect, self.arch, baseline)?
                    }
                    Some(body) => {
                        return Err(body.error(
                            "this is not a seccomp profile: it has no `defaultAction`",
                            format!("check the path at {origin}"),
                        ));
                    }
                    None => {
                        let what = format!(
                            "The seccomp profile {name}, named at {origin}, is not among the \
                             files; {engine}'s default is assumed."
                        );
                        baseline.cannot_tell(
                            Axis::Seccomp,
                            what,
                            "add the profile to the baseline's files",
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// For a format that cannot name a profile. Whether one was given beside it.
    pub fn apply_given_profile(&mut self, baseline: &mut Baseline) -> Result<bool> {
        let Some(profile) = self.given_for(&Wanted::Unconfined, baseline)? else {
            return Ok(false);
        };
        self.load_profile(&profile, Dialect::Docker, baseline).map(|()| true)
    }

    /// For a baseline that states no workload: the profile asked for by name, or the only one.
    pub fn apply_lone_profile(&mut self, baseline: &mut Baseline) -> Result<()> {
        let is_only = self.profiles.len() == 1;
        let names =
            |profile: &SeccompFile| if is_only { Vec::new() } else { vec![profile.name.clone()] };
        let candidates = self
            .profiles
            .iter()
            .map(|profile| Candidate { names: names(profile), workload: profile });
        let profile = self.choose("seccomp profiles", candidates.collect())?;
        let (engine, dialect) = match profile.body.has("defaultErrno") {
            _ if profile.is_operators => (Engine::Containerd, Dialect::Oci),
            true => (Engine::Podman, Dialect::Podman),
            false => (Engine::Docker, Dialect::Docker),
        };
        baseline.start_from(engine);
        self.load_profile(profile, dialect, baseline)
    }

    fn given_for(
        &self,
        wanted: &Wanted,
        baseline: &mut Baseline,
    ) -> Result<Option<Rc<SeccompFile>>> {
        if let Wanted::Named { name, .. } = wanted {
            let name = profile_name(name);
            if let Some(named) = self.profiles.iter().rfind(|profile| profile.name == name) {
                return Ok(Some(named.clone()));
            }
        }
        let alone: Vec<_> = self.profiles.iter().filter(|profile| profile.stands_alone).collect();
        match alone.as_slice() {
            [] => Ok(None),
            [only] => {
                let what = format!(
                    "The deployment does not name the seccomp profile in {}; it is assumed to be in force.",
                    only.body.file
                );
                baseline.cannot_tell(
                    Axis::Seccomp,
                    what,
                    "name it in the deployment, or leave it out of the baseline",
                );
                Ok(Some((*only).clone()))
            }
            // A cluster holds many profiles, and a pod need not use any.
            several if several.iter().all(|profile| profile.is_operators) => Ok(None),
            several => Err(Error::new(
                format!(
                    "the deployment names none of the seccomp profiles given: {}",
                    listed(several.iter().map(|profile| &profile.body.file))
                ),
                "give only the one that is in force",
            )),
        }
    }

    fn load_profile(
        &self,
        profile: &SeccompFile,
        dialect: Dialect,
        baseline: &mut Baseline,
    ) -> Result<()> {
        if !profile.is_operators {
            return seccomp::load(&profile.body, &[], dialect, self.arch, baseline);
        }
        let body = &profile.body;
        if body.get("disabled").is_true()? || body.get("state").text()? == "Disabled" {
            let what = format!(
                "The profile {} is disabled, so nodes do not get it; it is read as if it were in force.",
                profile.name
            );
            baseline.cannot_tell(
                Axis::Seccomp,
                what,
                "enable it, or give the profile that is in force",
            );
        }
        if body.get("defaultAction").is_null() {
            return Err(body.get("defaultAction").expected("an action such as SCMP_ACT_ERRNO"));
        }
        let mut bases: Vec<Node> = Vec::new();
        while let Some(name) =
            bases.last().unwrap_or(body).get("baseProfileName").optional_text()?
        {
            let base = self.profiles.iter().rfind(|profile| profile.name == name);
            let Some(base) = base.filter(|_| bases.len() < MOST_BASES) else {
                let what = format!(
                    "The base profile {name} is not among the files; the calls that it adds are left out."
                );
                baseline.cannot_tell(
                    Axis::Seccomp,
                    what,
                    "add its SeccompProfile to the baseline's files",
                );
                break;
            };
            bases.push(base.body.clone());
        }
        seccomp::load(body, &bases, Dialect::Oci, self.arch, baseline)
    }
}
