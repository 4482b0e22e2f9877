//! Writes what a request's evidence shows as a summary.

use std::fs::{self, File};
use std::path::Path;

use super::loading::evidence_context;
use super::{Location, Progress, write_all};
use crate::evidence::{self, Build};
use crate::input::{Error, NamedFile, Result, RuntimeFacts};
use crate::platform::Cache;
use crate::posture::WorkloadRef;
use crate::review::build_name;

/// The build that the recorder found running, which the request may not name yet.
pub struct Attested {
    pub reference: WorkloadRef,
    /// The hash of the file that says so.
    pub witness: String,
    /// Its `NAMESPACE/NAME` in a cluster.
    pub object: Option<String>,
}

/// The summary of `files`, or of the request's own evidence if there are none. A summary may be among them.
/// What `runtime` states wins over the request.
pub fn distill(
    location: &Location,
    files: &[NamedFile],
    runtime: &RuntimeFacts,
    attested: Option<&Attested>,
    cache: &mut Cache,
    progress: Progress<'_>,
) -> Result<String> {
    let (request, baseline) = location.deployment(cache)?;
    let files = if files.is_empty() { &request.evidence } else { files };
    if files.is_empty() {
        let remedy =
            "list the recordings under `evidence` in the request, or give them with --from";
        return Err(Error::new("there is no evidence to distill", remedy));
    }
    let mut context = evidence_context(&request, &baseline);
    let stated = &mut context.stated;
    (stated.user, stated.group) = (runtime.user.or(stated.user), runtime.group.or(stated.group));
    stated.cwd = runtime.cwd.clone().or(stated.cwd.take());
    let reference = attested.map(|one| &one.reference).or(request.workload.reference.as_ref());
    context.build = reference.map(|reference| Build {
        name: build_name(&reference.to_string(), baseline.image.as_deref()),
        witness: attested.map(|one| one.witness.clone()),
    });
    context.recorded_as = attested.and_then(|one| one.object.clone());
    evidence::distill(files, &context, progress)
}

/// The request's evidence, for a caller that adds more to it.
pub fn evidence_of(location: &Location) -> Result<Vec<NamedFile>> {
    Ok(location.load_request()?.evidence)
}

/// Refuses to overwrite anything but a summary, since the file might be the only copy of a raw recording.
pub fn check_output(output: &Path) -> Result<()> {
    let is_taken = output.metadata().is_ok_and(|found| !found.is_file() || found.len() > 0);
    if is_taken && !evidence::is_summary(&NamedFile::at(output)) {
        let remedy =
            "name another file, such as NAME.evidence.yaml, or leave --output out to print it";
        return Err(Error::new("this is there already, and is not an evidence file", remedy)
            .in_file(output.display()));
    }
    Ok(())
}

pub fn save(output: &Path, summary: String) -> Result<()> {
    check_output(output)?;
    write_all(&[(output.to_path_buf(), Some(summary))])
}

/// Makes those who rewrite the files of one folder take turns, so that none undoes what another added.
/// The files themselves cannot carry the lock, since they are replaced and may not be there yet.
pub struct Turn {
    _locked: Option<File>,
}

impl Turn {
    /// Waits for as long as it takes, since the one before may be reading a long trace.
    pub fn beside(file: &Path) -> Result<Self> {
        let real = fs::canonicalize(file).unwrap_or_else(|_| Path::new(".").join(file));
        let folder = real.parent().unwrap_or(&real);
        let lock = || {
            fs::create_dir_all(folder)?;
            let opened = File::open(folder)?;
            opened.lock().map(|()| opened)
        };
        // Only Unix can open a folder.
        let locked = cfg!(unix).then(lock).transpose();
        Ok(Self { _locked: locked.map_err(|error| Error::writing(file.display(), &error))? })
    }
}
