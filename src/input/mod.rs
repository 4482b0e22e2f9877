//! Bytes to text to values: encodings, limits, YAML, secret scrubbing and the request.

mod cluster;
pub mod document;
mod error;
pub mod files;
mod pattern;
pub mod prose;
mod request;
mod request_file;
mod request_flags;
mod secrets;
mod text;
mod threat;
mod visible;
pub mod yaml;

pub use self::cluster::*;
pub use self::error::{Error, Result};
pub use self::files::{hex, sha256, take_the_place_of};
pub use self::pattern::{fixed_regex, matches_pattern};
pub use self::request::{
    AuditFilter, BaselineSource, Margin, Need, Needs, Request, RuntimeFacts, TargetName,
};
pub use self::request_flags::RequestFlags;
pub use self::secrets::{
    STAND_IN, is_a_mode, is_a_switch, scrub, scrub_prose, scrub_setting, states_a_secret,
};
pub use self::text::{MOST_FILE_BYTES, NamedFile, Text};
pub use self::threat::ThreatContext;
pub use self::visible::{is_hidden, visible};
