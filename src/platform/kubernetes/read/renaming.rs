//! How the names of one deployment of a chart or a base map to those of the one that was reviewed.
//!
//! A release or an overlay puts its prefix or suffix around the names of its objects, and its own name in labels.
//! Only those values may differ, and only by that.

use std::sync::LazyLock;

use regex::Regex;

use crate::baseline::affixes::Affixes;
use crate::baseline::{Baseline, Labels, NAMESPACE_NAME_LABEL, Peer, Pod, Requirement, Selector};
use crate::input::fixed_regex;
use crate::posture::{Destination, Egress, Host};

/// The labels in which charts give the release's name.
pub const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];
const CHART_LABELS: [&str; 2] = ["app.kubernetes.io/name", "app"];

/// The settings whose text may call a Service, by a part of their keys.
const TEXTS: [&str; 3] = ["args", "command", "environment["];

static NAME_OR_SIGN: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?s)[[:alnum:]][[:alnum:]-]*|."));

/// The ends of the settings that name another object of the release.
const REFERENCES: [&str; 8] = [
    "Ref.name",
    "configMap.name",
    "secret.name",
    "secretName",
    "claimName",
    "].volume",
    "pod.serviceAccountName",
    "pod.subdomain",
];

/// A workload's name, and its pods' labels.
pub type Named<'a> = (&'a str, &'a Labels);

#[derive(Clone, Debug, Default)]
pub struct Renaming {
    /// Each leads from a name as it is deployed to that name as it was reviewed.
    affixes: Vec<Affixes>,
    /// Those that hold for a label too.
    of_labels: Vec<Affixes>,
    /// The workload's names, in that same order.
    names: [String; 2],
    /// Whether only another suffix accounts for the name. Two parts of one product differ like that too.
    pub is_by_suffix: bool,
    /// How many words the two names share.
    pub shared_words: usize,
}

fn label<'a>(labels: &'a Labels, keys: [&str; 2]) -> Option<&'a str> {
    keys.iter().find_map(|key| labels.get(*key)).map(String::as_str)
}

fn leads_to(affixes: &[Affixes], found: &str, reviewed: &str) -> bool {
    found == reviewed || affixes.iter().any(|one| one.respell(found).as_deref() == Some(reviewed))
}

impl Renaming {
    /// None where no prefix, suffix or release accounts for the other name.
    pub fn between((found, labels): Named<'_>, (reviewed, own_labels): Named<'_>) -> Option<Self> {
        let mut affixes = Affixes::between(found, reviewed);
        let shared_words = affixes.first().map_or(0, |longest| longest.shared_words);
        let releases = label(labels, RELEASE_LABELS).zip(label(own_labels, RELEASE_LABELS));
        // Helm leaves out the chart's name where the release's holds it.
        let after_release = |name: &'_ str, release: &str| {
            let rest = name.strip_prefix(release)?;
            let chart = label(own_labels, CHART_LABELS).map(|chart| format!("-{chart}"));
            Some(chart.and_then(|chart| rest.strip_prefix(&chart)).unwrap_or(rest).to_string())
        };
        let is_another_release = releases.is_some_and(|(release, own)| {
            after_release(found, release)
                .is_some_and(|rest| Some(rest) == after_release(reviewed, own))
        });
        let is_by_suffix =
            !is_another_release && found.rsplit('-').next() != reviewed.rsplit('-').next();
        let whole = Affixes::of_prefix(found, reviewed);
        let release = releases.filter(|(release, own)| release != own);
        let release = release.map(|(release, own)| Affixes::of_prefix(release, own));
        // A label may repeat a prefix, but gains or loses none, as kustomize gives it none.
        let mut of_labels =
            Vec::from_iter(affixes.iter().filter_map(Affixes::exchange_of_prefixes));
        of_labels.extend(release.clone().into_iter().chain((!is_by_suffix).then(|| whole.clone())));
        affixes.push(whole);
        affixes.retain(|_| found != reviewed);
        affixes.extend(release);
        let names = [found.into(), reviewed.into()];
        (shared_words > 0 || is_another_release).then_some(Self {
            affixes,
            of_labels,
            names,
            is_by_suffix,
            shared_words,
        })
    }

    pub fn is_none(&self) -> bool {
        self.affixes.is_empty()
    }

    fn is_same_name(&self, found: &str, reviewed: &str) -> bool {
        leads_to(&self.affixes, found, reviewed)
    }

    fn is_same_label(&self, found: &str, reviewed: &str) -> bool {
        leads_to(&self.of_labels, found, reviewed)
    }

    /// Whether an argument or a variable differs only in how it calls the Services beside it. Any other word may
    /// choose what the program does.
    fn is_same_text(&self, texts: [&str; 2], pod: &Pod, approved: &Pod) -> bool {
        let namespaces = [pod.namespace.as_deref(), approved.namespace.as_deref()];
        let [found, reviewed] = texts.map(|text| {
            let each = NAME_OR_SIGN.find_iter(text);
            Vec::from_iter(each.map(|one| (one.as_str(), &text[one.end()..])))
        });
        let is_a_service = |name: &str, rest: &str| {
            let domain = rest.strip_prefix('.').and_then(|rest| NAME_OR_SIGN.find(rest));
            domain.is_none_or(|next| next.as_str() == "$" || Some(next.as_str()) == namespaces[0])
                && pod.services.iter().any(|service| service.name == name)
        };
        let is_same = |(&(name, rest), &(own, _)): (&(&str, &str), &(&str, &str))| {
            name == own
                || (is_a_service(name, rest) && self.is_same_name(name, own))
                || (rest.starts_with(".svc") && namespaces == [Some(name), Some(own)])
        };
        found.len() == reviewed.len() && found.iter().zip(&reviewed).all(is_same)
    }

    /// The labels, with the reviewed value wherever theirs stands for that.
    pub fn labels(&self, found: &Labels, reviewed: &Labels) -> Labels {
        let each = found.iter().map(|(key, value)| {
            let own = reviewed.get(key).filter(|own| self.is_same_label(value, own));
            (key.clone(), own.unwrap_or(value).clone())
        });
        each.collect()
    }

    /// Lets `found` be compared with the export, which has the reviewed names and namespace.
    pub fn apply(&self, found: &mut Baseline, export: &Baseline) {
        let Some((pod, approved)) = found.deployment.pod().zip(export.deployment.pod()) else {
            return;
        };
        found.settings.respell_as(&export.settings, |key, value, known| {
            let own = known.value();
            if value == own {
                true
            } else if key.starts_with("pod.labels[") || key.contains(".matchLabels[") {
                self.is_same_label(value, own)
            } else if REFERENCES.iter().any(|end| key.ends_with(end)) {
                // A StatefulSet's claim has the workload's name in its middle.
                let [name, own_name] = self.names.each_ref().map(|name| format!("-{name}-"));
                let inside = || value.replacen(&name, &own_name, 1).as_str().into();
                self.is_same_name(value, own)
                    || (key.ends_with("claimName") && known.accepts(&inside()))
            } else {
                key == "namespace"
                    || (TEXTS.iter().any(|part| key.contains(part))
                        && self.is_same_text([value, own], pod, approved))
            }
        });
        let as_approved = |destination: &Destination| {
            let Host::Peers(words) = &destination.host else { return None };
            let peer = pod.peers.get(words)?;
            let same = approved.peers.iter().filter(|(_, own)| {
                self.is_same_peer(
                    (peer, pod.namespace.as_deref()),
                    (own, approved.namespace.as_deref()),
                )
            });
            let mut same = same.map(|(words, _)| destination.with_host(Host::Peers(words.clone())));
            same.find(|same| export.posture.egress.allows(same))
        };
        let egress = &mut found.posture.egress;
        if egress.destinations().next().is_some() {
            *egress = Egress::only(
                egress.destinations().map(|one| as_approved(one).unwrap_or(one.clone())),
            );
        }
    }

    /// Each comes with the namespace of its policy.
    fn is_same_peer(&self, found: (&Peer, Option<&str>), approved: (&Peer, Option<&str>)) -> bool {
        fn parts<'a>(
            (peer, own): (&'a Peer, Option<&str>),
        ) -> Option<(Option<&'a Selector>, &'a [Requirement])> {
            let Peer::Pods { namespaces, pods } = peer else { return None };
            let own =
                own.map(|name| Selector::of(&[(NAMESPACE_NAME_LABEL.into(), name.into())].into()));
            Some((namespaces.as_ref().filter(|_| *namespaces != own), &pods.0))
        }
        let is_same = |(one, own): (&Requirement, &Requirement)| match one.value().zip(own.value())
        {
            Some((value, own_value)) => one.key == own.key && self.is_same_label(value, own_value),
            None => one == own,
        };
        parts(found).zip(parts(approved)).is_some_and(|((place, pods), (own_place, own_pods))| {
            place == own_place
                && pods.len() == own_pods.len()
                && pods.iter().zip(own_pods).all(is_same)
        })
    }
}
