//! The packet, as YAML and as JSON.

use serde_json::json;

use crate::export::text::pretty_json;
use crate::export::yaml_writer::{Node, comment};
use crate::posture::PACKET_SCHEMA;
use crate::review::Profile;

pub fn yaml(profile: &Profile<'_>) -> String {
    let warning = profile.warning().filter(|_| profile.proposal.obstacles.is_empty());
    let header: String =
        [PACKET_SCHEMA].into_iter().chain(warning).map(|line| comment(line, "")).collect();
    header + &Node::from(json!(profile.packet())).document()
}

pub fn json(profile: &Profile<'_>) -> String {
    pretty_json(&json!(profile.packet()))
}
