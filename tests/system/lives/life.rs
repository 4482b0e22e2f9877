//! One program's light and full life, and the profiles that the light one gives.

use std::fs;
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

    /// Makes two workloads of a folder under `programs`, and records the light one.
    pub fn ours(name: &str) -> Self {
        let scratch = Scratch::new();
        let (folder, support) =
            (project("tests/system/lives/programs"), project("tests/system/workloads"));
        let folder = folder.join(name);
        let workload = |life| {
            let copied =
                Command::new("cp").arg("-rT").arg(&folder).arg(scratch.path(life)).status();
            assert!(copied.unwrap().success());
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
