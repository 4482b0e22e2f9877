//! Label selectors.

use std::collections::BTreeMap;
use std::fmt;

use crate::input::Result;
use crate::input::document::Node;

/// Cilium's label for a pod's namespace.
pub const NAMESPACE_LABEL: &str = "io.kubernetes.pod.namespace";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Requirement {
    key: String,
    /// None asks only whether the label is there.
    values: Option<Vec<String>>,
    is_negated: bool,
}

/// With no requirements it selects everything.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector(Vec<Requirement>);

impl Selector {
    pub fn read(selector: &Node) -> Result<Self> {
        let bare =
            |key: &str| key.trim_start_matches("k8s:").trim_start_matches("any:").to_string();
        if let Some(stray) = selector
            .entries()?
            .iter()
            .find(|entry| !["matchLabels", "matchExpressions"].contains(&&*entry.key))
        {
            return Err(stray.error(
                format!("a selector has no key `{}`", stray.key),
                "put labels under `matchLabels`",
            ));
        }
        let mut requirements = Vec::new();
        for label in selector.get("matchLabels").entries()? {
            requirements.push(Requirement {
                key: bare(&label.key),
                values: Some(vec![label.text()?.into()]),
                is_negated: false,
            });
        }
        for expression in selector.get("matchExpressions").items()? {
            let values = Some(expression.get("values").texts()?);
            let (values, is_negated) = match expression.get("operator").text()? {
                "In" => (values, false),
                "NotIn" => (values, true),
                "Exists" => (None, false),
                "DoesNotExist" => (None, true),
                _ => {
                    return Err(expression
                        .get("operator")
                        .expected("In, NotIn, Exists or DoesNotExist"));
                }
            };
            requirements.push(Requirement {
                key: bare(expression.get("key").text()?),
                values,
                is_negated,
            });
        }
        requirements.sort();
        Ok(Self(requirements))
    }

    pub fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|Requirement { key, values, is_negated }| {
            let fits = labels
                .get(key)
                .is_some_and(|value| values.as_ref().is_none_or(|values| values.contains(value)));
            fits != *is_negated
        })
    }

    /// Whether it asks about labels that Cilium derives from other objects, which the files lack.
    pub fn needs_cluster(&self) -> bool {
        self.0.iter().any(|requirement| requirement.key.starts_with("io.cilium.k8s."))
    }

    /// Takes out the requirement that `key` has one value, and gives that value.
    pub fn take(&mut self, key: &str) -> Option<String> {
        let is_plain = |one: &Requirement| {
            one.key == key
                && !one.is_negated
                && one.values.as_ref().is_some_and(|values| values.len() == 1)
        };
        self.0.remove(self.0.iter().position(is_plain)?).values?.pop()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The pods that it picks, in words, which are the same for both kinds of policy.
    pub fn pods_in(&self, namespace: &str) -> String {
        if self.is_empty() {
            format!("all pods in {namespace}")
        } else {
            format!("pods {self} in {namespace}")
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|Requirement { key, values, is_negated }| {
            let not = if *is_negated { "!" } else { "" };
            values
                .as_ref()
                .map_or(format!("{not}{key}"), |values| format!("{key}{not}={}", values.join("|")))
        });
        f.write_str(&parts.collect::<Vec<_>>().join(","))
    }
}
