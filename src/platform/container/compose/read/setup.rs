//! What an override has to know of a service: its place in the stack, and the keys that a guard takes over.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::guard::joined_service;
use super::project::{ComposeProject, Layer, Stack};
use super::{networks, replicas};
use crate::baseline::loader::Roster;
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ComposeService, ContainerSetup, SharedNetwork};
use crate::input::Result;
use crate::input::document::{Node, Tag, Value as Written};
use crate::platform::container::read::lender_and_mode;
use crate::posture::{AbsPath, Axis};

/// The engine refuses these on a container that joins another's network, or ignores them there.
pub const NETWORK_SCALARS: [&str; 4] = ["network_mode", "hostname", "domainname", "mac_address"];
pub const NETWORK_LISTS: [&str; 7] =
    ["ports", "expose", "dns", "dns_search", "dns_opt", "links", "external_links"];

/// The fields that Compose's schema takes only as a number or a boolean.
const TYPED: [&str; 8] = [
    "target",
    "priority",
    "gw_priority",
    "size",
    "read_only",
    "create_host_path",
    "nocopy",
    "mode",
];

pub struct StackPosition<'a> {
    pub project: &'a ComposeProject,
    pub roster: &'a Roster,
    pub name: &'a str,
    /// The service itself, or the holder of its network.
    pub owner: &'a str,
}

pub fn read(
    place: &StackPosition<'_>,
    service: &Stack<'_>,
    long_volumes: BTreeMap<AbsPath, Value>,
    baseline: &mut Baseline,
    setup: &mut ContainerSetup,
) -> Result<ComposeService> {
    let has_guard = place.owner != place.name;
    let mut aliases = vec![place.name.to_string()];
    aliases.extend(service.last("container_name")?.as_ref().map(for_compose));
    let joiners = read_neighbours(place, service, &mut aliases, &mut setup.borrowers)?;
    let shared = &mut setup.shared_network;
    if !has_guard && joined_service(service)?.is_some() {
        *shared = Some(SharedNetwork::Anothers);
    } else if !joiners.is_empty() {
        *shared = Some(SharedNetwork::Services(joiners));
    }
    let copied_files = copied_files(place.project, service, baseline)?;
    let traefik_labels = service.named_values("labels", |name| name.starts_with("traefik."));
    let traefik_labels = traefik_labels.unwrap_or_default();
    Ok(ComposeService {
        files: place.project.files.clone(),
        variable_files: Vec::new(),
        network_keys: network_keys(service)?,
        lifecycle_keys: keys(service, &["restart"], &["profiles"])?,
        aliases,
        proxy_variables: proxy_variables(service)?,
        traefik_labels: traefik_labels.into_iter().map(|(name, _)| name).collect(),
        names: replicas::guard_names(place, place.name)?,
        has_guard,
        replicas: replicas::read(place, service)?,
        has_container_name: !service.values("container_name").is_empty(),
        has_build: !service.values("build").is_empty(),
        has_image: !service.values("image").is_empty(),
        long_volumes,
        copied_files,
    })
}

/// Gives the services that join this one's network. Adds the names under which others link to it, and
/// those that take its volumes.
fn read_neighbours(
    place: &StackPosition<'_>,
    service: &Stack<'_>,
    aliases: &mut Vec<String>,
    borrowers: &mut BTreeMap<String, bool>,
) -> Result<Vec<String>> {
    let container_name = service.last("container_name")?.map(|name| name.value());
    let is_ours = |mode: &str| match mode.split_once(':') {
        Some(("service", name)) => name == place.name || name == place.owner,
        Some(("container", name)) => Some(name) == container_name.as_deref(),
        _ => false,
    };
    let mut joiners = Vec::new();
    let own_names = [place.name, place.owner].into_iter().chain(container_name.as_deref());
    let dependents = own_names.filter_map(|name| place.roster.dependents.get(name)).flatten();
    let dependents =
        BTreeSet::from_iter(dependents).into_iter().map(|at| &place.roster.services[*at]);
    for name in dependents.filter(|name| &***name != place.name) {
        // A fault in another service is for its own request to report.
        let other = place.project.stack("services", name);
        if other.last("network_mode").ok().flatten().is_some_and(|mode| is_ours(&mode.value())) {
            joiners.push(name.to_string());
        }
        for (lender, layer) in other.items("volumes_from").unwrap_or_default() {
            let Ok(lender) = layer.expand(&lender).map(|lender| lender.value()) else { continue };
            let (lender, may_write) = lender_and_mode(&lender);
            if lender == place.name || is_ours(lender) {
                borrowers.insert(name.to_string(), may_write);
            }
        }
        for (link, _) in other.items("links").unwrap_or_default() {
            let link = link.as_text().and_then(|link| link.split_once(':'));
            let alias = link
                .filter(|(linked, _)| *linked == place.name)
                .map(|(_, alias)| alias.to_string());
            aliases.extend(alias.filter(|alias| !aliases.contains(alias)));
        }
    }
    Ok(joiners)
}

/// Each word that may be the name of a service or a container that `read_neighbours` finds it to use.
pub fn neighbours_named_by(service: &Stack<'_>) -> Vec<String> {
    let items = ["network_mode", "volumes_from", "links"].map(|key| service.items(key));
    let values = items.into_iter().flatten().flatten().filter_map(|(item, layer)| {
        let expanded = layer.expand(&item).map(|value| value.value());
        expanded.ok().or_else(|| item.as_text().map(String::from))
    });
    values.flat_map(|value| Vec::from_iter(value.split(':').map(String::from))).collect()
}

/// Those of nginx-proxy and its companion for certificates, if the service has a host there.
fn proxy_variables(service: &Stack<'_>) -> Result<Vec<String>> {
    const STARTS: [&str; 8] = [
        "VIRTUAL_",
        "LETSENCRYPT_HOST",
        "ACME_HOST",
        "HTTPS_METHOD",
        "HSTS",
        "CERT_NAME",
        "SSL_POLICY",
        "NETWORK_ACCESS",
    ];
    let is_the_proxys =
        |name: &str| name != "VIRTUAL_ENV" && STARTS.iter().any(|start| name.starts_with(start));
    let found = BTreeMap::from_iter(service.named_values("environment", is_the_proxys)?);
    let has_host = found.keys().any(|name| name.starts_with("VIRTUAL_HOST"));
    let entry = |(name, value): (String, Option<Term>)| {
        value.map_or(name.clone(), |value| format!("{name}={}", for_compose(&value)))
    };
    Ok(found.into_iter().filter(|_| has_host).map(entry).collect())
}

/// Compose writes these into the container before it starts, which a read-only root refuses.
fn copied_files(
    project: &ComposeProject,
    service: &Stack<'_>,
    baseline: &mut Baseline,
) -> Result<Vec<String>> {
    let mut copied = Vec::new();
    for section in ["secrets", "configs"] {
        for (item, layer) in service.items(section)? {
            let name = layer.expand(&if item.is_map() { item.get("source") } else { item })?;
            let definition = project.stack(section, &name.value());
            if ["environment", "content"].iter().any(|key| !definition.values(key).is_empty()) {
                copied.push(format!("{section}.{}", name.shown()));
            }
        }
    }
    if !copied.is_empty() {
        let what = format!(
            "Compose copies {} into the container, which it refuses to do under a read-only root.",
            copied.join(", ")
        );
        baseline.cannot_tell(Axis::Filesystem, what, "give each as `file:`, which is mounted");
    }
    Ok(copied)
}

fn network_keys(service: &Stack<'_>) -> Result<Map<String, Value>> {
    let mut keys = keys(service, &NETWORK_SCALARS, &NETWORK_LISTS)?;
    let (hosts, sysctls) = (pairs(service, "extra_hosts")?, pairs(service, "sysctls")?);
    let mut joined = Map::new();
    for network in networks::listed(service)? {
        let mut settings = Map::new();
        for (listed, layer) in
            service.values("networks").iter().filter(|(listed, _)| listed.is_map())
        {
            for entry in listed.get(&network.value()).entries()? {
                match (settings.get_mut(&*entry.key), as_written(&entry, layer)?) {
                    (Some(Value::Array(earlier)), Value::Array(later)) if entry.tag.is_none() => {
                        earlier.extend(later)
                    }
                    (_, _) if entry.tag == Some(Tag::Reset) => {
                        drop(settings.shift_remove(&*entry.key))
                    }
                    (_, value) => drop(settings.insert(entry.key.to_string(), value)),
                }
            }
        }
        // Compose does not expand variables in keys, so use the expanded name.
        // The network's definition shows that name anyway.
        joined.insert(network.value(), settings.into());
    }
    let further =
        [("extra_hosts", json!(hosts)), ("sysctls", json!(sysctls)), ("networks", joined.into())];
    let is_stated = |value: &Value| *value != json!([]) && *value != json!({});
    keys.extend(
        further
            .into_iter()
            .filter(|(_, value)| is_stated(value))
            .map(|(key, value)| (key.into(), value)),
    );
    Ok(keys)
}

fn keys(service: &Stack<'_>, scalars: &[&str], lists: &[&str]) -> Result<Map<String, Value>> {
    let mut keys = Map::new();
    for key in scalars {
        let value = service.last(key)?.as_ref().map(for_compose).filter(|value| !value.is_empty());
        keys.extend(value.map(|value| (key.to_string(), value.into())));
    }
    for key in lists {
        let mut entries = Vec::new();
        for (item, layer) in service.items(key)? {
            let entry = as_written(&item, layer)?;
            entries.extend((!entries.contains(&entry)).then_some(entry));
        }
        keys.extend((!entries.is_empty()).then(|| (key.to_string(), entries.into())));
    }
    Ok(keys)
}

/// As a list of `NAME=VALUE`, for a key that also takes a mapping.
fn pairs(service: &Stack<'_>, key: &str) -> Result<Vec<String>> {
    let mut pairs = Vec::new();
    for (stated, layer) in service.values(key) {
        for entry in if stated.is_map() { stated.entries()? } else { stated.one_or_more()? } {
            for value in entry.one_or_more()? {
                let text = for_compose(&layer.variables.expand(value.text()?, &(&value).into())?);
                let pair = if stated.is_map() { format!("{}={text}", entry.key) } else { text };
                pairs.extend((!pairs.contains(&pair)).then_some(pair));
            }
        }
    }
    Ok(pairs)
}

/// Writes `term` back as Compose text: variables stay unexpanded, and other dollar signs are doubled.
pub fn for_compose(term: &Term) -> String {
    let pieces = term.pieces.iter().map(|piece| match &piece.variable {
        Some(variable) => variable.written.clone(),
        None => piece.text.replace('$', "$$"),
    });
    pieces.collect()
}

pub fn as_written(node: &Node, layer: &Layer) -> Result<Value> {
    Ok(match &node.value {
        Written::Null | Written::Misplaced => Value::Null,
        Written::Text(text) => {
            let typed = serde_json::from_str::<Value>(text)
                .ok()
                .filter(|value| value.is_u64() || value.is_boolean());
            match typed.filter(|_| TYPED.contains(&&*node.key)) {
                Some(value) => value,
                None => for_compose(&layer.variables.expand(text, &node.into())?).into(),
            }
        }
        Written::List(_) => {
            node.items()?.iter().map(|item| as_written(item, layer)).collect::<Result<_>>()?
        }
        Written::Map(entries) => {
            let entry =
                |(key, node): (&Rc<str>, &Node)| Ok((key.to_string(), as_written(node, layer)?));
            Value::Object(entries.iter().map(entry).collect::<Result<_>>()?)
        }
    })
}
