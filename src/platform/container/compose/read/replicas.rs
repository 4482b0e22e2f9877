//! A service's replicas, and the names of the services that guard each.

use super::guard::holder_of;
use super::project::{ComposeProject, Stack};
use super::setup::{NETWORK_LISTS, NETWORK_SCALARS, StackPosition};
use crate::baseline::{GuardNames, Replicas};
use crate::input::document::Node;
use crate::input::{NamedFile, Result};
use crate::platform::container::guard::REPLICA_LABEL;

/// Each takes three services.
const MOST_COPIED: usize = 64;

/// The service of which this one is a copy. That one must be guarded and no copy itself, since only then
/// is this one compared with it. Otherwise the label would hide a workload.
pub fn first_of(project: &ComposeProject, service: &Stack<'_>) -> Option<String> {
    let labelled = |service: &Stack<'_>| {
        let (_, first) =
            service.named_values("labels", |name| name == REPLICA_LABEL).ok()?.pop()?;
        Some(first?.value())
    };
    let name = labelled(service)?;
    let first = project.stack("services", &name);
    holder_of(project, &first).ok()??;
    labelled(&first).is_none().then_some(name)
}

/// Those that guard the service today, or else names that are free.
pub fn guard_names(place: &StackPosition<'_>, workload: &str) -> Result<GuardNames> {
    let net = holder_of(place.project, &place.project.stack("services", workload))?;
    let guard = net.as_ref().and_then(|net| place.roster.guards.get(net)?.first());
    Ok(GuardNames {
        workload: workload.into(),
        guard: guard.map_or_else(|| free(place, format!("{workload}-guard")), ToString::to_string),
        net: net.unwrap_or_else(|| free(place, format!("{workload}-net"))),
    })
}

fn free(place: &StackPosition<'_>, mut name: String) -> String {
    while !place.project.stack("services", &name).parts.is_empty() {
        name += "-egress";
    }
    name
}

pub fn read(place: &StackPosition<'_>, service: &Stack<'_>) -> Result<Replicas> {
    let copied = place.roster.copies.iter().filter(|(_, first)| first == place.name);
    let copies = copied.map(|(copy, _)| guard_names(place, copy)).collect::<Result<Vec<_>>>()?;
    if !copies.is_empty() {
        return Ok(Replicas::Copied(copies));
    }
    let deployed =
        service.values("deploy").into_iter().map(|(deploy, layer)| (deploy.get("replicas"), layer));
    let stated =
        service.values("scale").into_iter().chain(deployed).rfind(|(count, _)| !count.is_null());
    let Some((count, layer)) = stated else { return Ok(Replicas::One) };
    let count = match layer.expand(&count)?.value().parse::<usize>() {
        Ok(0 | 1) => return Ok(Replicas::One),
        Ok(count) if count <= MOST_COPIED => count,
        Ok(_) => return Ok(Replicas::Uncopyable("there are more than 64")),
        Err(_) => return Ok(Replicas::Uncopyable("the files do not say how many there are")),
    };
    let files = match defining_files(place) {
        Ok(files) => files,
        Err(why) => return Ok(Replicas::Uncopyable(why)),
    };
    let copy = |number| guard_names(place, &free(place, format!("{}-{number}", place.name)));
    Ok(Replicas::Several { copies: (2..=count).map(copy).collect::<Result<_>>()?, files })
}

/// Or why a service that extends each of them in turn would not be the same.
fn defining_files(place: &StackPosition<'_>) -> std::result::Result<Vec<NamedFile>, &'static str> {
    let (project, mut files) = (place.project, Vec::new());
    for (part, _) in project.stack("services", place.name).parts {
        let is_beside_the_first = |file: &&NamedFile| {
            *file.name == *part.file
                && !file.is_stdin()
                && file.path.parent() == project.home.path.parent()
        };
        let file =
            project.files.iter().find(is_beside_the_first).filter(|file| !files.contains(*file));
        files.push(file.cloned().ok_or(
            "`extends` cannot repeat what an included file, a further document or a file in another folder says of it",
        )?);
        // The override replaces the network's keys anyway.
        let is_replaced = |entry: &Node| {
            NETWORK_LISTS
                .iter()
                .chain(&NETWORK_SCALARS)
                .chain(&["networks"])
                .any(|key| **key == *entry.key)
        };
        if part
            .entries()
            .unwrap_or_default()
            .iter()
            .any(|entry| !is_replaced(entry) && has_tag(entry))
        {
            return Err("`extends` cannot repeat its `!reset` or `!override`");
        }
    }
    Ok(files)
}

fn has_tag(node: &Node) -> bool {
    node.tag.is_some() || (node.is_map() && node.entries().unwrap_or_default().iter().any(has_tag))
}
