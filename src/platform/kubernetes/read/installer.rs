//! A bundle's installer, which keeps each seccomp profile in a config map and copies it to the nodes.

use super::object::Object;
use crate::baseline::loader::{Loader, SeccompFile};
use crate::baseline::profiles::profile_name;
use crate::input::{Result, Text};
use crate::platform::kubernetes::{INSTALLER_NAMESPACE, MANAGER, MANAGER_LABEL};

pub fn is_ours(object: &Object) -> bool {
    let manager = object.root.at("metadata.labels").get(MANAGER_LABEL);
    object.namespace.as_deref() == Some(INSTALLER_NAMESPACE) && manager.as_text() == Some(MANAGER)
}

/// Its DaemonSet, or one of that's pods.
pub fn is_the_installer(object: &Object) -> bool {
    let of_a_daemon_set = || object.controller().is_some_and(|(kind, _)| kind == "DaemonSet");
    is_ours(object) && (object.kind == "DaemonSet" || of_a_daemon_set())
}

/// A profile counts only for a pod that names it.
pub fn add_profiles(object: &Object, loader: &mut Loader) -> Result<()> {
    if object.kind != "ConfigMap" || !is_ours(object) {
        return Ok(());
    }
    for entry in object.root.get("data").entries()?.iter().filter(|one| one.key.ends_with(".json"))
    {
        let text = Text { name: entry.file.to_string(), content: entry.text()?.into() };
        let body = loader.trees.documents(text).ok().and_then(|roots| roots.into_iter().next());
        let remedy = "apply the bundle's installer again";
        let Some(body) = body.filter(|body| body.has("defaultAction")) else {
            return Err(entry.error(format!("`{}` is no seccomp profile", entry.key), remedy));
        };
        let name = profile_name(&entry.key);
        if loader.profiles.iter().any(|other| {
            other.name == name && !other.is_operators && other.body.to_json() != body.to_json()
        }) {
            return Err(
                entry.error(format!("two profiles are named `{}`, and differ", entry.key), remedy)
            );
        }
        let profile = SeccompFile { name, body, is_operators: false, stands_alone: false };
        loader.profiles.push(profile.into());
    }
    Ok(())
}
