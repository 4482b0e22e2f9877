//! The request's `cluster` keys: what manifests do not say of the Kubernetes cluster.

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {}
