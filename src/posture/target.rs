//! What a profile is deployed on.

use serde::Deserialize;
use strum::{Display, EnumIter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display, EnumIter)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    Docker,
    Podman,
    Compose,
    Oci,
    Kubernetes,
    /// Kubernetes, with egress held by Cilium.
    Cilium,
    Systemd,
}
