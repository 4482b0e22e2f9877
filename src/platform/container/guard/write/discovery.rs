//! A reverse proxy that finds services through the engine sees no address or port on a container that
//! joins another's network. This gives the common ones what they look for.

use serde_json::{Map, Value, json};

use crate::baseline::ComposeService;
use crate::derive::Proposal;
use crate::posture::Protocol;

/// From the lowest.
fn served_ports(proposal: &Proposal) -> Vec<u16> {
    let served = proposal.listeners.iter().filter(|listener| {
        let is_local = listener.host.single_address().is_some_and(|address| address.is_loopback());
        listener.protocol == Some(Protocol::Tcp) && !is_local
    });
    let mut ports: Vec<_> = served.filter_map(|listener| Some(listener.ports?.first)).collect();
    ports.sort();
    ports.dedup();
    ports
}

/// nginx-proxy takes the address and the exposed port of the container that has its variables.
pub fn add_to_holder(today: &ComposeService, proposal: &Proposal, holder: &mut Map<String, Value>) {
    if !today.proxy_variables.is_empty() {
        holder.insert("environment".into(), json!(today.proxy_variables));
        let ports: Vec<_> = served_ports(proposal).iter().map(ToString::to_string).collect();
        holder.entry("expose").or_insert(json!(ports));
    }
}

/// Traefik follows a shared network to its address, and needs the port in a label.
pub fn label_of_the_port(today: &ComposeService, proposal: &Proposal) -> Option<String> {
    let labels: Vec<Vec<_>> =
        today.traefik_labels.iter().map(|name| name.split('.').collect()).collect();
    let (mut protocol, mut service) = ("http", None);
    for label in &labels {
        match label[..] {
            [_, _, "services", _, _, "server", "port" | "url"] => return None,
            [_, own @ ("http" | "tcp"), "services", name, ..] => {
                (protocol, service) = (own, Some(name))
            }
            [_, own @ ("http" | "tcp"), "routers", ..] if service.is_none() => protocol = own,
            _ => {}
        }
    }
    let usual = format!("{}-${{COMPOSE_PROJECT_NAME}}", today.names.workload);
    let port = served_ports(proposal).into_iter().next().filter(|_| !labels.is_empty())?;
    Some(format!(
        "traefik.{protocol}.services.{}.loadbalancer.server.port={port}",
        service.unwrap_or(&usual)
    ))
}
