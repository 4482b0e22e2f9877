//! Reads a request and everything that it points to.

use std::path::{Path, PathBuf};

use super::Workspace;
use crate::baseline::{Baseline, MountKind};
use crate::catalog::Arch;
use crate::derive;
use crate::evidence::{self, Behavior, Context};
use crate::input::{NamedFile, Request, RequestFlags, Result, RuntimeFacts};
use crate::platform;
use crate::platform::Cache;
use crate::review::{Assessment, Fingerprints, Store};

/// Gets the bytes of evidence read so far and, where known, the bytes in all.
pub type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>);

/// Where a workspace's inputs are.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub request: Option<PathBuf>,
    pub flags: RequestFlags,
    /// In place of `NAME.review.yaml` beside the request.
    pub review: Option<PathBuf>,
}

/// Whether a file is named as a request would be.
pub fn is_named_like_a_request(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
}

impl Location {
    pub fn of(request: &Path) -> Self {
        Self { request: Some(request.into()), ..Self::default() }
    }

    /// The request and its baseline, without the evidence.
    pub fn deployment(&self, cache: &mut Cache) -> Result<(Request, Baseline)> {
        let request = self.load_request()?;
        let baseline = cached_baseline(&request, request.runtime.arch.unwrap_or_default(), cache)?;
        Ok((request, baseline))
    }

    /// Where the request's own summary of evidence lies.
    pub fn summary_path(&self) -> Option<PathBuf> {
        Some(self.request.as_ref()?.with_extension("evidence.yaml"))
    }

    /// A project's request names its summary before anything is recorded.
    pub(super) fn recorded_evidence(&self, request: &Request) -> Vec<NamedFile> {
        let summary = self.summary_path();
        let is_awaited =
            |file: &NamedFile| summary.as_ref() == Some(&file.path) && !file.path.exists();
        request.evidence.iter().filter(|file| !is_awaited(file)).cloned().collect()
    }

    pub(super) fn load_request(&self) -> Result<Request> {
        Request::load(self.request.as_deref(), &self.flags).map_err(|mut error| {
            let is_about = |file: &Path| error.file.as_deref() == file.to_str() && file.is_file();
            if self
                .request
                .as_deref()
                .is_some_and(|file| is_about(file) && !is_named_like_a_request(file))
            {
                error.remedy +=
                    ". If this file is evidence, and not a request, give it with --evidence";
            }
            error
        })
    }

    fn review_path(&self) -> PathBuf {
        let beside_request = || {
            self.request
                .as_ref()
                .filter(|request| request.as_os_str() != "-")
                .map(|request| request.with_extension("review.yaml"))
        };
        self.review
            .clone()
            .or_else(beside_request)
            .unwrap_or_else(|| "sandbox-harden.review.yaml".into())
    }
}

impl Workspace {
    pub fn open(location: Location, progress: Progress<'_>) -> Result<Self> {
        Self::open_with(location, &mut Cache::default(), progress)
    }

    /// `cache` spares the requests of one project from parsing the files that they share again.
    pub fn open_with(
        location: Location,
        cache: &mut Cache,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let request = location.load_request()?;
        // The small files first, so that a slip in one does not wait for a long trace.
        let mut store = Store::new(location.review_path());
        let review = store.load()?;
        let presumed_arch = request.runtime.arch.unwrap_or_default();
        let mut baseline = cached_baseline(&request, presumed_arch, cache)?;
        let enforcers = platform::enforcers(&request, &baseline)?;
        let behavior =
            read_evidence(&location.recorded_evidence(&request), &request, &baseline, progress)?;
        let arch = derive::architecture(&request, &behavior);
        if arch != presumed_arch {
            baseline = cached_baseline(&request, arch, cache)?;
        }
        let choices = review.choices();
        let proposal = derive::derive(&request, &behavior, &baseline, &choices, enforcers);
        let fingerprints = Fingerprints::new(&proposal, &behavior);
        let assessment = Assessment::new(&proposal, &fingerprints, &review);
        let unsaved = Vec::new();
        Ok(Self {
            location,
            request,
            behavior,
            baseline,
            enforcers,
            store,
            review,
            unsaved,
            choices,
            proposal,
            fingerprints,
            assessment,
            news: Vec::new(),
            signers: Default::default(),
            revision: 0,
        })
    }
}

fn cached_baseline(request: &Request, arch: Arch, cache: &mut Cache) -> Result<Baseline> {
    let Some(source) = &request.baseline else { return Ok(Baseline::default()) };
    platform::load_with(cache, source, arch)
}

pub(super) fn read_evidence(
    files: &[NamedFile],
    request: &Request,
    baseline: &Baseline,
    progress: Progress<'_>,
) -> Result<Behavior> {
    if files.is_empty() {
        return Ok(Behavior::default());
    }
    evidence::read(files, &evidence_context(request, baseline), progress)
}

pub(super) fn evidence_context(request: &Request, baseline: &Baseline) -> Context {
    let deployed = RuntimeFacts {
        user: baseline.user.uid,
        group: baseline.user.gid,
        cwd: baseline.working_directory.clone(),
        ..RuntimeFacts::default()
    };
    Context {
        stated: request.runtime.clone(),
        deployed,
        root_programs: baseline
            .deployment
            .unit()
            .iter()
            .flat_map(|unit| unit.root_programs())
            .collect(),
        shares_addresses: baseline.deployment.unit().is_some(),
        audit: request.audit.clone(),
        given_files: (baseline.mounts.iter())
            .filter(|mount| mount.kind == MountKind::Config)
            .map(|mount| mount.target.clone())
            .collect(),
        ..Context::default()
    }
}
