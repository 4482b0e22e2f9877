//! Recognizes egress guards and their holders among the services, and the copies that stand for replicas.

use super::project::{ComposeProject, Layer, Stack};
use super::{container, mounts};
use crate::baseline::loader::{Loader, beside};
use crate::baseline::term::Term;
use crate::baseline::variables::Variables;
use crate::input::document::Node;
use crate::input::{NamedFile, Result};
use crate::platform::container::guard::read::Guarding;
use crate::platform::container::guard::{PROGRAM, SCRIPT_VARIABLE, is_dockerfile};
use crate::platform::container::read::{Container, Flag};

/// Whether the service is an egress guard or a holder.
/// Only the command's first word is checked, because this runs for every service of a stack.
pub fn is_guard(service: &Stack<'_>) -> bool {
    let first = |(command, _): (Node, &Layer)| command.items().ok()?.into_iter().next();
    service
        .values("command")
        .pop()
        .and_then(first)
        .is_some_and(|word| word.as_text() == Some(PROGRAM))
}

pub fn joined_service(service: &Stack<'_>) -> Result<Option<String>> {
    let mode = service.last("network_mode")?.map(|mode| mode.value());
    Ok(mode.and_then(|mode| mode.strip_prefix("service:").map(String::from)))
}

/// The holder whose network the service joins, by name.
pub fn holder_of(project: &ComposeProject, service: &Stack<'_>) -> Result<Option<String>> {
    Ok(joined_service(service)?.filter(|owner| is_guard(&project.stack("services", owner))))
}

pub fn guarding(
    project: &ComposeProject,
    holder: &str,
    guards: &[impl AsRef<str>],
    loader: &mut Loader,
) -> Result<Option<Guarding>> {
    let holder = as_container(project, holder, loader)?;
    let guards = guards.iter().map(|name| as_container(project, name.as_ref(), loader));
    let guards = guards.collect::<Result<Vec<_>>>()?;
    Ok(Guarding::of(&holder, &guards.iter().collect::<Vec<_>>()))
}

pub fn as_container(
    project: &ComposeProject,
    name: &str,
    loader: &mut Loader,
) -> Result<Container> {
    let service = project.service(name, loader)?;
    let mut container = container(&service, project)?;
    mounts::add(project, &service, &mut container, loader)?;
    for key in ["entrypoint", "command"] {
        let Some((list, layer)) = service.values(key).pop() else { continue };
        for word in list.one_or_more()? {
            container.arguments.push(layer.variables.expand(word.text()?, &(&word).into())?);
        }
    }
    container.flags.retain(|(flag, _)| *flag != Flag::Entrypoint);
    if builds_our_image(&service, loader)? {
        container.guard_script = script(&service, loader)?;
    }
    Ok(container)
}

fn file_at(path: &Node, layer: &Layer, name: &str) -> Result<NamedFile> {
    Ok(beside(&layer.home, &format!("{}{name}", layer.expand(path)?.value())))
}

/// As Compose finds it: `environment` counts before any `env_file`, and a later file before an earlier.
fn script(service: &Stack<'_>, loader: &mut Loader) -> Result<Option<String>> {
    if let Some((_, value)) =
        service.named_values("environment", |name| name == SCRIPT_VARIABLE)?.pop()
    {
        return Ok(value.as_ref().map(Term::value));
    }
    let mut variables = Variables::default();
    for (item, layer) in service.items("env_file")? {
        let path = if item.is_map() { item.get("path") } else { item };
        match loader.referred_text(&file_at(&path, layer, "")?)? {
            Some(text) => variables.read(&text)?,
            None => return Ok(None),
        }
    }
    Ok(variables.get(SCRIPT_VARIABLE).cloned())
}

/// Whether it builds nothing, or the bundle's Dockerfile as it is. The output of `docker compose config`
/// may come from another machine, and then that file is not there to compare.
fn builds_our_image(service: &Stack<'_>, loader: &mut Loader) -> Result<bool> {
    for (build, layer) in service.values("build") {
        let is_plain = |entry: &Node| {
            &*entry.key == "context"
                || (&*entry.key == "dockerfile" && entry.as_text() == Some("Dockerfile"))
        };
        if !build.is_map() || !build.entries()?.iter().all(is_plain) {
            return Ok(false);
        }
        let dockerfile =
            loader.referred_text(&file_at(&build.get("context"), layer, "/Dockerfile")?)?;
        if dockerfile.is_some_and(|text| !is_dockerfile(&text.content)) {
            return Ok(false);
        }
    }
    Ok(true)
}
