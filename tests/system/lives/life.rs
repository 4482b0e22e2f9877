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
        let workload = |life| Workload::new(shared("rig/lives"), format!("{name}-{life}"));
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

    fn request(&self, margin: &str, evidence: Evidence) {
        let mut files = vec![self.light.recording(), self.light.file("files.txt")];
        if evidence == Evidence::Programs {
            files.push(image::of_programs(&self.light.recording(), &self.scratch));
        }
        let spec = fs::read(self.light.file("workload.json")).unwrap();
        let uid = serde_json::from_slice::<Value>(&spec).unwrap()["uid"].as_u64().unwrap_or(0);
        let keys = json!({"margin": margin, "evidence": files, "runtime": {"user": uid}});
        write_request(&self.scratch, keys);
    }

    /// `margin` is `default` or `none`.
    pub fn profile(&self, margin: &str, evidence: Evidence) -> Profile {
        self.request(margin, evidence);
        Profile::printed_by("derive", &self.scratch, REQUEST)
    }

    pub fn count_of_calls(&self, evidence: Evidence) -> usize {
        self.request("default", evidence);
        self.scratch.derive(REQUEST)["seccomp"]["allowed_syscalls"].as_array().unwrap().len()
    }
}

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-rT").args([from, to]).status().unwrap().success());
}
