//! What an export needs to know of a systemd service.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {}
