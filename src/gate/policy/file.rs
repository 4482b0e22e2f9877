//! The policy file's keys.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::{Ban, Limits, Policy};
use crate::catalog::Invalid;
use crate::input::document::only_document;
use crate::input::yaml::{self, Parsed};
use crate::input::{NamedFile, Result, Text};
use crate::posture::{Axis, RiskLevel};
use crate::review::{AllowedSigners, Terms};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a policy: keys such as `signers:` and `approvals:`")]
struct Keys {
    signers: Option<String>,
    #[serde(default)]
    approvals: usize,
    max_risk: Option<RiskLevel>,
    max_age: Option<Parsed<Age>>,
    rebuilds: Option<bool>,
    #[serde(default)]
    never: Vec<Parsed<Ban>>,
    #[serde(default)]
    enforced: Vec<Axis>,
    #[serde(default)]
    exempt: Vec<String>,
    #[serde(default)]
    workloads: BTreeMap<String, OwnKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a workload's own `max_risk:` and `enforced:`")]
struct OwnKeys {
    max_risk: Option<RiskLevel>,
    enforced: Option<Vec<Axis>>,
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
        if keys.signers.as_ref().is_some_and(|name| name.trim().is_empty()) {
            return Err(text.error("`signers` names no file", "name one, or remove the key"));
        }
        let signers_file = keys.signers.map(|name| folder.join(name.trim()));
        let signers = (signers_file.as_ref())
            .map(|file| AllowedSigners::parse(&Text::read(&NamedFile::at(file))?).map(Arc::new));
        let limits = Limits { max_risk: keys.max_risk, enforced: keys.enforced };
        let over_the_general = |(name, own): (String, OwnKeys)| {
            let enforced = own.enforced.unwrap_or_else(|| limits.enforced.clone());
            (name, Limits { max_risk: own.max_risk.or(limits.max_risk), enforced })
        };
        Ok(Self {
            terms: Terms {
                least_approvals: keys.approvals.max(1),
                max_age: keys.max_age.map(|age| age.0.0),
                signers: signers.transpose()?,
                allows_rebuilds: keys.rebuilds.unwrap_or(true),
                ..Terms::default()
            },
            files: [path.into()].into_iter().chain(signers_file).collect(),
            workloads: keys.workloads.into_iter().map(over_the_general).collect(),
            limits,
            risk_cap: None,
            never: keys.never.into_iter().map(|ban| ban.0).collect(),
            exempt: Some(keys.exempt),
        })
    }
}
