//! The policy file's keys.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use super::{Ban, Policy};
use crate::catalog::Invalid;
use crate::input::document::only_document;
use crate::input::yaml::{self, Parsed};
use crate::input::{NamedFile, Result, Text};
use crate::posture::{Axis, RiskLevel};
use crate::review::AllowedSigners;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a policy: keys such as `signers:` and `approvals:`")]
struct Keys {
    signers: Option<String>,
    #[serde(default)]
    approvals: usize,
    max_risk: Option<RiskLevel>,
    max_age: Option<Parsed<Age>>,
    #[serde(default)]
    never: Vec<Parsed<Ban>>,
    #[serde(default)]
    enforced: Vec<Axis>,
    #[serde(default)]
    exempt: Vec<String>,
}

struct Age(Duration);

impl FromStr for Age {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let refused = |_| Invalid::new("this is not a length of time", "write one such as 90d");
        humantime::parse_duration(text).map(Self).map_err(refused)
    }
}

impl Policy {
    pub fn read(path: &Path) -> Result<Self> {
        let text = Text::read(&NamedFile::at(path))?.without_fences();
        let root = only_document(&text)?;
        let keys: Keys = yaml::read(&text, &root)?;
        // A key without its value is a slip, and must not switch the rule off.
        if let Some(empty) = root.entries()?.iter().find(|entry| entry.is_null()) {
            return Err(empty.expected("its value, or remove the key"));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let signers = keys.signers.map(|name| match name.trim() {
            "" => Err(text.error("`signers` names no file", "name one, or remove the key")),
            name => AllowedSigners::parse(&Text::read(&NamedFile::at(&folder.join(name)))?),
        });
        Ok(Self {
            signers: signers.transpose()?,
            approvals: keys.approvals,
            max_risk: keys.max_risk,
            max_age: keys.max_age.map(|age| age.0.0),
            never: keys.never.into_iter().map(|ban| ban.0).collect(),
            enforced: keys.enforced,
            exempt: Some(keys.exempt),
        })
    }
}
