//! What the exports for container engines leave open.

use super::Shortfall;
use crate::derive::{Granted, Proposal};
use crate::posture::Target;

pub fn shortfalls(_target: Target, _proposal: &Proposal, _granted: &Granted<'_>) -> Vec<Shortfall> {
    Vec::new()
}
