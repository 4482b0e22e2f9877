//! What a piece of evidence is.

/// One file, or one folder of `-ff` files. A summary stands for those that it was distilled from.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub name: String,
    pub kind: SourceKind,
    pub sha256: String,
    pub lines: u64,
    pub unread_lines: u64,
}

impl Source {
    /// No line of a damaged trace counts as read.
    pub fn is_damaged(&self) -> bool {
        self.kind == SourceKind::Trace && self.unread_lines == self.lines
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum SourceKind {
    #[strum(to_string = "strace")]
    Trace,
    #[strum(to_string = "table of counts")]
    Summary,
    #[strum(to_string = "audit log")]
    Audit,
    #[strum(to_string = "file listing")]
    Listing,
    /// What one of the `readers` read.
    #[strum(to_string = "{name}")]
    Tool { id: &'static str, name: &'static str },
}

impl SourceKind {
    /// Its name in a summary, which never changes.
    pub(super) fn id(self) -> &'static str {
        match self {
            Self::Trace => "strace",
            Self::Summary => "strace-c",
            Self::Audit => "audit",
            Self::Listing => "listing",
            Self::Tool { id, .. } => id,
        }
    }
}
