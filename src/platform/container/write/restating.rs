//! What an export cannot repeat of the baseline. An export is committed, so it holds no secret; and with
//! the setting left out, the workload would get another volume or network. So it is refused.

use serde_json::Value;

use super::Sandbox;
use crate::baseline::Mount;
use crate::export::Subject;
use crate::input::{Error, Result, states_a_secret};
use crate::platform::container::enforce::Network;

pub const USE_A_VARIABLE: &str = "write a variable such as ${PASSWORD} in place of the value";

pub fn refuse_secret(what: &str, value: &str, remedy: &str) -> Result<()> {
    if states_a_secret(value) {
        return Err(Error::new(format!("the export would copy a secret from {what}"), remedy));
    }
    Ok(())
}

/// In what every format repeats.
pub(super) fn refuse_secrets(subject: &Subject<'_>, sandbox: &Sandbox<'_>) -> Result<()> {
    let setup = subject.profile.proposal.baseline.deployment.container();
    let networks = setup.network_mode.iter().chain(&setup.networks);
    let networks =
        networks.filter(|_| sandbox.network != Network::Cut).map(|one| ("a network", one));
    let options = setup.other_security_options.iter().map(|one| ("a security option", one));
    networks.chain(options).try_for_each(|(what, value)| refuse_secret(what, value, USE_A_VARIABLE))
}

/// In the keys that a guard takes over, and in the volumes that may be stated anew.
pub fn refuse_secrets_of_compose(subject: &Subject<'_>, sandbox: &Sandbox<'_>) -> Result<()> {
    let Some(service) = subject.profile.proposal.baseline.deployment.compose() else {
        return Ok(());
    };
    if sandbox.network == Network::Guarded && !service.has_guard {
        // A host may be called `token`.
        let mut keys = service.network_keys.iter().filter(|(key, _)| *key != "extra_hosts");
        keys.try_for_each(|(key, value)| refuse_under(key, key, value))?;
        let mut variables = service.proxy_variables.iter();
        variables.try_for_each(|pair| refuse_secret("`environment`", pair, USE_A_VARIABLE))?;
    }
    service.long_volumes.values().try_for_each(|entry| refuse_under("volumes", "", entry))
}

fn refuse_under(section: &str, key: &str, value: &Value) -> Result<()> {
    match value {
        Value::Object(entries) => {
            entries.iter().try_for_each(|(key, value)| refuse_under(section, key, value))
        }
        Value::Array(items) => items.iter().try_for_each(|item| refuse_under(section, "", item)),
        Value::String(text) => {
            refuse_secret(&format!("`{section}`"), &format!("{key}={text}"), USE_A_VARIABLE)
        }
        _ => Ok(()),
    }
}

pub fn driven_volumes<'a>(
    subject: &'a Subject<'_>,
    sandbox: &'a Sandbox<'_>,
) -> impl Iterator<Item = &'a Mount> {
    let driven = &subject.profile.proposal.baseline.deployment.container().driven_volumes;
    let mounts = sandbox.mounts.existing.iter().map(|existing| existing.mount);
    mounts.filter(|mount| driven.contains(&mount.target))
}

/// Refuses a volume of a driver for which the format `would_make_another`.
pub fn refuse_drivers(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    would_make_another: impl Fn(&Mount) -> bool,
) -> Result<()> {
    match driven_volumes(subject, sandbox).find(|mount| would_make_another(mount)) {
        Some(Mount { target, .. }) => Err(Error::new(
            format!(
                "this format cannot repeat the driver of the volume at {target}, and would mount an empty one"
            ),
            "create the volume beforehand, and mount it by its name alone",
        )),
        None => Ok(()),
    }
}
