//! Loads a request, and lays the command-line flags over it.

use std::path::Path;

use super::request::{BaselineSource, Request, reference_of_text};
use super::request_file::{self, WorkloadKeys};
use super::{Error, NamedFile, Result, Text, yaml};
use crate::catalog::WorkloadClass;
use crate::posture::Workload;

/// Each one that is given replaces the request's key.
#[derive(Clone, Debug, Default)]
pub struct RequestFlags {
    pub workload: Option<String>,
    pub class: Option<WorkloadClass>,
    pub threat: Option<String>,
    pub baseline: Vec<String>,
    pub baseline_name: Option<String>,
    pub evidence: Vec<String>,
}

/// A digest, a skill ref, or the request's `workload` mapping written inline.
fn workload_flag(text: &str) -> Result<Workload> {
    if text.trim_start().starts_with('{') {
        return yaml::parse::<WorkloadKeys>(&Text {
            name: "--workload".into(),
            content: text.into(),
        })?
        .checked()
        .map_err(|error| error.in_file("--workload"));
    }
    Ok(Workload { reference: reference_of_text(text), class: None })
}

impl Request {
    pub fn load(file: Option<&Path>, flags: &RequestFlags) -> Result<Self> {
        let mut request = match file {
            Some(path) => request_file::read(
                &Text::read(&NamedFile::at(path))?.without_fences(),
                path.parent().unwrap_or(Path::new("")),
            )?,
            None => Self::default(),
        };
        request.apply(flags)?;
        Ok(request)
    }

    fn apply(&mut self, flags: &RequestFlags) -> Result<()> {
        let here = Path::new("");
        if let Some(workload) = &flags.workload {
            let given = workload_flag(workload)?;
            self.workload = Workload { class: given.class.or(self.workload.class), ..given };
        }
        self.workload.class = flags.class.or(self.workload.class);
        if let Some(threat) = &flags.threat {
            self.set_threat(threat);
        }
        match flags.baseline.as_slice() {
            [] => {}
            // Only files have workloads to pick from, so then a bare word is a folder's name.
            [one] if flags.baseline_name.is_none() || !Path::new(one).is_dir() => {
                self.baseline = BaselineSource::of_text(one, here, None)
            }
            files => {
                let files = files.iter().map(|name| NamedFile::new(here, name)).collect();
                self.baseline = Some(BaselineSource::Files { files, name: None });
            }
        }
        match (&flags.baseline_name, &mut self.baseline) {
            (None, _) => {}
            (Some(given), Some(BaselineSource::Files { name, .. })) => *name = Some(given.clone()),
            (Some(_), _) => {
                return Err(Error::new(
                    "--name picks a workload out of baseline files, and none is given",
                    "add --baseline FILE",
                ));
            }
        }
        if !flags.evidence.is_empty() {
            self.evidence = flags.evidence.iter().map(|name| NamedFile::new(here, name)).collect();
        }
        Ok(())
    }
}
