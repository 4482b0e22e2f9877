//! Bytes to text to values: encodings, limits, YAML, secret scrubbing and the request.

mod cluster;
mod digest;
pub mod document;
mod error;
pub mod paths;
mod pattern;
pub mod prose;
mod replacement;
mod request;
mod request_file;
mod request_flags;
mod secrets;
mod text;
mod threat;
mod visible;
pub mod yaml;

pub use cluster::*;
pub use digest::{hex, sha256};
pub use error::{Error, Result};
pub use pattern::{fixed_regex, matches_pattern};
pub use replacement::take_the_place_of;
pub use request::{AuditFilter, BaselineSource, Margin, Need, Needs, Request, RuntimeFacts};
pub use request_flags::RequestFlags;
pub use secrets::scrub;
pub use text::{MOST_FILE_BYTES, NamedFile, Text};
pub use threat::ThreatContext;
pub use visible::{is_hidden, visible};
