//! The threat context: what its prose says of exposure and of what the workload must not do.

/// Each `Option` holds the clause that says so, for the rationale to quote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreatContext {
    /// The whole prose, scrubbed.
    pub text: String,
    /// What each clause that we know was taken to mean, in our own words.
    pub understood: Vec<String>,
    /// The other clauses, kept for the reviewer.
    pub not_understood: Vec<String>,
    pub untrusted_input: Option<String>,
    /// Others connect to it.
    pub takes_inbound: Option<String>,
    pub forbids_inbound: Option<String>,
    /// It calls out, so "no egress" cannot be assumed.
    pub needs_egress: Option<String>,
    /// It calls hosts that no list can name, such as webhooks or users' URLs.
    pub unbounded_egress: Option<String>,
    pub forbids_egress: Option<String>,
    /// It writes results or state, so scratch space alone cannot be assumed.
    pub needs_writes: Option<String>,
    pub forbids_writes: Option<String>,
    pub forbids_capabilities: Option<String>,
}

impl ThreatContext {
    pub fn read(prose: &str) -> Self {
        Self { text: prose.to_string(), not_understood: vec![prose.to_string()], ..Self::default() }
    }
}
