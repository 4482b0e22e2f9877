//! What the programs and libraries that ran are able to call.

#[derive(Clone, Debug, Default)]
pub struct Code {}
