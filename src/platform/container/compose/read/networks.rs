//! The networks that a service joins, and who else is on them.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexMap;

use super::MOST_BORROWED;
use super::guard::holder_of;
use super::project::{ComposeProject, Stack};
use crate::baseline::Origin;
use crate::baseline::loader::Loader;
use crate::baseline::term::Term;
use crate::input::Result;
use crate::input::document::Tag;
use crate::platform::container::read::Networks;
use crate::posture::Destination;

/// The service's network mode, or the networks that it joins.
pub fn joined(project: &ComposeProject, name: &str, loader: &mut Loader) -> Result<Vec<Term>> {
    let mut service = project.service(name, loader)?;
    for _ in 0..MOST_BORROWED {
        let named = listed(&service)?;
        let Some(mode) = service.last("network_mode")?.filter(|mode| !mode.written().is_empty())
        else {
            return Ok(if named.is_empty() {
                vec![Term::literal("default", Origin::Default("Compose".into()))]
            } else {
                named
            });
        };
        if !named.is_empty() {
            return Err(mode.error(
                "the service has both `network_mode` and `networks`, which Compose refuses",
                "keep one; an override clears the other with `!reset`",
            ));
        }
        match mode
            .value()
            .strip_prefix("service:")
            .map(|other| project.service(other, loader))
            .transpose()?
        {
            Some(other) if !other.parts.is_empty() => service = other,
            _ => return Ok(vec![mode]),
        }
    }
    Ok(service.last("network_mode")?.into_iter().collect())
}

pub fn listed(service: &Stack<'_>) -> Result<Vec<Term>> {
    let mut joined = IndexMap::new();
    for (networks, layer) in service.values("networks") {
        for network in if networks.is_map() { networks.entries()? } else { networks.items()? } {
            let name = if networks.is_map() {
                Term::literal(&*network.key, (&network).into())
            } else {
                layer.expand(&network)?
            };
            joined.insert(name.value(), (network.tag != Some(Tag::Reset)).then_some(name));
        }
    }
    Ok(joined.into_values().flatten().collect())
}

/// Adds what the files say of the joined networks, and gives the values that decided it.
pub fn define(
    project: &ComposeProject,
    joined: &[Term],
    networks: &mut Networks,
) -> Result<Vec<Term>> {
    let mut switches = Vec::new();
    for name in joined.iter().map(Term::value) {
        let network = project.stack("networks", &name);
        let external = network.values("external").pop();
        if external.map_or(Ok(false), |(node, layer)| {
            if node.is_map() { Ok(true) } else { layer.expand(&node)?.is_true() }
        })? {
            let real_name = network.last("name")?.map(|real| real.value());
            let inspected = networks.get(real_name.as_ref().unwrap_or(&name)).copied();
            networks.extend(inspected.map(|is_internal| (name, is_internal)));
        } else if !network.parts.is_empty() {
            let internal = network.last("internal")?;
            networks.insert(name, internal.as_ref().map_or(Ok(false), Term::is_true)?);
            switches.extend(internal);
        }
    }
    Ok(switches)
}

/// The other services on these networks, which answer to their names.
pub fn peers(
    project: &ComposeProject,
    services: &[Rc<str>],
    own: &str,
    joined: &[Term],
) -> Result<Vec<Destination>> {
    let joined: BTreeSet<_> = joined.iter().map(Term::value).collect();
    let mut peers = Vec::new();
    for name in services.iter().filter(|name| &***name != own) {
        let mut service = project.stack("services", name);
        if let Some(holder) = holder_of(project, &service).ok().flatten() {
            service = project.stack("services", &holder);
        }
        let theirs = listed(&service)?;
        let is_on_default = theirs.is_empty()
            && service.values("network_mode").is_empty()
            && joined.contains("default");
        if is_on_default || theirs.iter().any(|network| joined.contains(&network.value())) {
            peers.extend(name.parse::<Destination>());
        }
    }
    Ok(peers)
}
