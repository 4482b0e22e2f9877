//! One program's light and full life, and the profiles that the light one gives.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::image;
use crate::rig::profile::{Profile, REQUEST, write_request};
use crate::rig::workload::Workload;
use crate::shared;
use crate::support::{Scratch, project};

/// What is given beside the light trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    Listing,
    /// The listing, and a tar of the programs and libraries.
    Programs,
}

pub struct Life {
    light: Workload,
    pub full: Workload,
    scratch: Scratch,
}

impl Life {
    pub fn shared(name: &str) -> Self {
        let folders = ["rig/lives", "rig/more-lives"].map(shared);
        let folder = folders.iter().find(|folder| folder.join(format!("{name}-full")).exists());
        let workload = |life| Workload::new(folder.unwrap().clone(), format!("{name}-{life}"));
        Self { light: workload("light"), full: workload("full"), scratch: Scratch::new() }
    }

    /// PHP-FPM ends a hung worker and only then logs that. The rig's check reads the log at once, so
    /// a copy of it is made to wait for the line.
    pub fn awaiting_its_log(name: &str) -> Self {
        let (life, full) = (Self::shared(name), format!("{name}-full"));
        copy(&shared("rig/lives").join(&full), &life.scratch.path(&full));
        let [at_once, waiting] = [r#"expect("timed out" in"#, r#"until(lambda: "timed out" in"#];
        life.scratch.edit(&format!("{full}/check.py"), at_once, waiting);
        Self { full: Workload::new(life.scratch.path(""), full), ..life }
    }

    /// Makes two workloads of a folder under `programs`, and records the light one.
    pub fn ours(name: &str) -> Self {
        let scratch = Scratch::new();
        let (folder, support) =
            (project("tests/system/lives/programs"), project("tests/system/workloads"));
        let folder = folder.join(name);
        let workload = |life| {
            copy(&folder, &scratch.path(life));
            let check = format!(
                "import sys\nsys.dont_write_bytecode = True\nsys.path[:0] = {}\nfrom life import *\ndrive = {life}\n",
                json!([folder, support])
            );
            scratch.write(&format!("{life}/check.py"), check);
            Workload::new(scratch.path(""), life)
        };
        let (light, full) = (workload("light"), workload("full"));
        light.record();
        Self { light, full, scratch }
    }

    fn request(&self, margin: &str, evidence: Evidence, needs: Value) {
        let mut files = vec![self.light.recording(), self.light.file("files.txt")];
        if evidence == Evidence::Programs {
            files.push(image::of_programs(&self.light.recording(), &self.scratch));
        }
        let spec = fs::read(self.light.file("workload.json")).unwrap();
        let spec = serde_json::from_slice::<Value>(&spec).unwrap();
        let (user, cwd) = (spec["uid"].as_u64().unwrap_or(0), spec["cwd"].as_str().unwrap_or("/"));
        let runtime = json!({"user": user, "cwd": cwd});
        let keys = json!({"margin": margin, "evidence": files, "runtime": runtime, "needs": needs});
        write_request(&self.scratch, keys);
    }

    /// `margin` is `default` or `none`.
    pub fn profile(&self, margin: &str, evidence: Evidence) -> Profile {
        self.request(margin, evidence, json!({}));
        Profile::printed_by("derive", &self.scratch, REQUEST)
    }

    /// With one more folder or host stated.
    pub fn profile_with(&self, need: &str) -> Profile {
        let key = if need.starts_with('/') { "writable_paths" } else { "hosts" };
        self.request(
            "default",
            Evidence::Listing,
            json!({key: [{"name": need, "reason": "later"}]}),
        );
        Profile::printed_by("derive", &self.scratch, REQUEST)
    }

    /// The report's section on what the light life lacks.
    pub fn coverage(&self) -> String {
        self.request("default", Evidence::Listing, json!({}));
        let report = self.scratch.run(&["derive", REQUEST, "--format", "markdown"]).exits(0).stdout;
        report.split("\n## ").find(|section| section.starts_with("Coverage")).unwrap().into()
    }
}

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-rT").args([from, to]).status().unwrap().success());
}
