//! `--security-opt`.

use super::{Container, Flag, shell};
use crate::baseline::file_names::beside;
use crate::baseline::loader::Loader;
use crate::baseline::profiles::Wanted;
use crate::baseline::term::Term;
use crate::baseline::{Baseline, Origin, Setting};
use crate::input::document::documents;
use crate::input::{NamedFile, Result, Text};

impl Container {
    pub(super) fn apply_security_options(
        &self,
        loader: &mut Loader,
        baseline: &mut Baseline,
    ) -> Result<()> {
        let mut profile = None;
        for option in self.all(Flag::SecurityOpt) {
            let (key, value) = option.split_once('=').or_else(|| option.split_once(':')).unzip();
            match (key.as_ref().unwrap_or(option).value().trim(), value) {
                ("seccomp", Some(value)) => profile = Some(value),
                ("no-new-privileges", value) => {
                    baseline.no_new_privileges = value.map_or(Ok(true), |value| value.is_true())?;
                    baseline.set_origin(Setting::NoNewPrivileges, &option.origin);
                }
                (
                    "apparmor" | "label" | "disable" | "systempaths" | "writable-cgroups"
                    | "credentialspec" | "mask" | "unmask" | "proc-opts",
                    _,
                ) => {
                    baseline.deployment.other_security_options.push(option.written());
                }
                _ if !option.is_known() => {}
                _ => {
                    return Err(option.error(
                        "this is no security option that the engine knows",
                        "write seccomp=…, apparmor=…, label=… or no-new-privileges",
                    ));
                }
            }
        }
        let (wanted, origin) = match (profile, self.switch(Flag::Privileged)?) {
            (Some(profile), _) => (self.wanted_profile(&profile)?, profile.origin),
            (None, Some(origin)) => (Wanted::Unconfined, origin.clone()),
            (None, None) => (Wanted::EngineDefault, Origin::Default(self.engine.to_string())),
        };
        loader.apply_filter(wanted, &origin, self.engine, baseline)
    }

    fn wanted_profile(&self, profile: &Term) -> Result<Wanted> {
        let value = profile.value();
        Ok(match (value.trim(), &profile.origin) {
            ("unconfined", _) => Wanted::Unconfined,
            ("builtin" | "default", _) => Wanted::EngineDefault,
            (json, Origin::Line { file, line }) if json.starts_with('{') => {
                // Pad with blank lines, so that the profile's rules get the line number of this option.
                let content =
                    "\n".repeat(line.saturating_sub(1) as usize) + &json.replace('\n', " ");
                documents(&Text { name: file.clone(), content })?
                    .pop()
                    .map_or(Wanted::Unconfined, Wanted::Inline)
            }
            (path, _) => {
                let is_from_here =
                    profile.variables().all(|variable| shell::is_current_folder(&variable.name));
                let file = match profile.public() {
                    Some(_) => Some(beside(&self.file, path)),
                    None if profile.is_known() => {
                        Some(NamedFile { name: profile.written(), ..beside(&self.file, path) })
                    }
                    None => is_from_here.then(|| beside(&self.file, path.trim_start_matches('/'))),
                };
                Wanted::Named { name: profile.shown(), file }
            }
        })
    }
}
