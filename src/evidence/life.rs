//! Which parts of a workload's life the recordings show.

#[derive(Clone, Debug, Default)]
pub struct Life {}

impl Life {
    pub fn merge(&mut self, _other: &Self) {}
}
