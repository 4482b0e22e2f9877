//! What the targets in `fuzz/` run: one input file, through reading, derivation and the exports.
//!
//! An error is a fine answer. A panic, a hang or runaway memory is not.

use std::{fs, io};

use crate::gate::{self, Policy};
use crate::platform;
use crate::tui::Theme;
use crate::workspace::{Location, Workspace, distill};

const REQUEST: &str = "app.yaml";
const TRACE: &str = "1 execve(\"/app/run\", [\"run\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n\
                     1 creat(\"/data/f\", 0644) = 3\n1 close(3) = 0\n1 exit_group(0) = ?\n";

/// Where the input stands among a request's files.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Request,
    Evidence,
    /// The only evidence, so that the trace decides everything.
    Trace,
    /// With the file's name, which some readers go by.
    Baseline(&'static str),
    ThreatAndProse,
    Review,
    /// The policy, its signers and a theme.
    Settings,
}

/// Whether the input was taken, and not refused.
pub fn run(role: Role, input: &[u8]) -> io::Result<bool> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    let text = serde_json::Value::from(String::from_utf8_lossy(input));
    let (file, keys) = match role {
        Role::Request => (REQUEST, String::new()),
        Role::Evidence => ("input", "evidence: [input, app.strace]".into()),
        Role::Trace => ("input", "evidence: [input]".into()),
        Role::Baseline(name) => (name, format!("evidence: [app.strace]\nbaseline: {name}")),
        Role::ThreatAndProse => ("input", format!("threat_context: {text}\nbaseline: {text}")),
        Role::Review => ("app.review.yaml", "evidence: [app.strace]".into()),
        Role::Settings => ("input", "evidence: [app.strace]".into()),
    };
    let workload = "workload: {skill_ref: app@1, class: web service}";
    fs::write(path(REQUEST), format!("{workload}\n{keys}\n"))?;
    fs::write(path("app.strace"), TRACE)?;
    fs::write(path(file), input)?;
    if let Role::Settings = role {
        fs::write(path("policy.yaml"), "signers: input")?;
        let is_theme = Theme::load(&path(file).to_string_lossy()).is_ok();
        return Ok(
            is_theme | Policy::read(&path(file)).or(Policy::read(&path("policy.yaml"))).is_ok()
        );
    }
    let location = Location::of(&path(REQUEST));
    let Ok(workspace) = Workspace::open(location.clone(), &mut |_, _| {}) else { return Ok(false) };
    gate::check_review(&workspace);
    // One format a run keeps the runs short.
    let format = platform::formats()[input.len() / 2 % platform::formats().len()];
    if workspace.require_ready().is_ok() {
        format.render(&workspace.subject(&workspace.profile(), None)).ok();
    }
    if matches!(role, Role::Evidence | Role::Trace) && input.len().is_multiple_of(7) {
        distill::distill(
            &location,
            &[],
            &Default::default(),
            None,
            &mut Default::default(),
            &mut |_, _| {},
        )
        .ok();
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_role_reaches_its_reader() {
        for (role, good, bad) in [
            (Role::Request, "workload: a@1", "mood: calm"),
            (Role::Evidence, "drwxr-xr-x 0/0 0 2026-01-01 00:00 data/\n", "words"),
            (Role::Trace, TRACE, "words"),
            (Role::Baseline("app.service"), "[Service]\nUser=app\n", "words"),
            (Role::ThreatAndProse, "docker defaults", "purple caps"),
            (Role::Review, "# nothing yet\n", "- words"),
            (Role::Settings, "approvals: 2", "approvals: many"),
        ] {
            let answers = [good, bad].map(|input| run(role, input.as_bytes()).unwrap());
            assert_eq!(answers, [true, false], "{role:?}");
        }
    }
}
