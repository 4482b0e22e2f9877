//! Whether a deployment runs the image that was reviewed.

use crate::baseline::Baseline;
use crate::derive::Proposal;
use crate::posture::WorkloadRef;

/// None where one of the two has no digest.
pub fn differs(proposal: &Proposal, deployment: &Baseline) -> Option<bool> {
    let Some(WorkloadRef::ImageDigest(reviewed)) = &proposal.workload.reference else {
        return None;
    };
    // A request may cut its digest short.
    let reviewed = digest(reviewed).trim_end_matches(['.', '…']).to_string();
    let mut known = digests(deployment).peekable();
    known.peek()?;
    Some(!known.any(|known| digest(known).starts_with(&reviewed)))
}

pub fn digests(deployment: &Baseline) -> impl Iterator<Item = &String> {
    deployment.image_digest.iter().chain(&deployment.image_ids)
}

fn digest(image: &str) -> String {
    image.rsplit('@').next().unwrap_or(image).to_ascii_lowercase()
}

/// Whether two names are one image's. An engine adds its default registry and tag, and may add the digest.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn bare(image: &str) -> &str {
        let name = image.split('@').next().unwrap_or(image);
        let name = name.strip_suffix(":latest").unwrap_or(name);
        let defaults = ["localhost/", "docker.io/", "library/"];
        defaults.iter().fold(name, |name, default| name.strip_prefix(default).unwrap_or(name))
    }
    bare(one) == bare(other)
}

/// Whether `found` is the image that `trusted` names, with its digest if that has one.
pub fn is_same(trusted: &str, found: &str) -> bool {
    is_same_name(trusted, found) && (!trusted.contains('@') || digest(trusted) == digest(found))
}
