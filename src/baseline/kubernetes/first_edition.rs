//! Version 1 described a Cilium peer as in the policy's namespace unless it named exactly one namespace.
//! Stored approvals hold that wording, so it is kept; exports use the correct peer.

use super::selector::CILIUM_NAMESPACE;
use crate::baseline::{Baseline, Labels, Peer, Selector, Setting};
use crate::input::Edition;
use crate::posture::{Axis, Destination, Egress, Host};

pub fn words(mut pods: Selector) -> String {
    let named = pods.0.iter().position(|one| one.key == CILIUM_NAMESPACE && one.value().is_some());
    let namespace = named.map(|index| pods.0.remove(index));
    let mut peer = Peer::labelled(namespace.as_ref().and_then(|one| one.value()), &Labels::new());
    if let Peer::Pods { pods: all, .. } = &mut peer {
        *all = pods;
    }
    peer.to_string()
}

impl Baseline {
    pub fn with_peers_of(mut self, edition: Edition) -> Self {
        let pod = self.deployment.pod.as_mut().filter(|_| edition < Edition::Second);
        let Some(pod) = pod.filter(|pod| !pod.first_edition_peers.is_empty()) else { return self };
        let renamed = pod.first_edition_peers.clone();
        for (words, earlier) in &renamed {
            pod.peers.extend(pod.peers.get(words).cloned().map(|peer| (earlier.clone(), peer)));
        }
        let rename = |entry: &Destination| match &entry.host {
            Host::Peers(words) => {
                entry.with_host(Host::Peers(renamed.get(words).unwrap_or(words).clone()))
            }
            _ => entry.clone(),
        };
        if let Egress::Allowlist(entries) = &mut self.posture.egress {
            *entries = entries.iter().map(rename).collect();
        }
        let origins = std::mem::take(&mut self.origins).into_iter();
        self.origins.extend(origins.map(|(setting, origin)| match setting {
            Setting::Destination(entry) => (Setting::Destination(rename(&entry)), origin),
            other => (other, origin),
        }));
        for (words, earlier) in renamed {
            let what = format!("What is shown as \"{earlier}\" is {words}, as the exports say.");
            self.cannot_tell(Axis::Egress, what, "set `version: 2`, which shows it so");
        }
        self
    }
}
