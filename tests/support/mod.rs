//! Runs the real binary in a scratch folder. Shared by the `cli` and `system` suites.
#![allow(dead_code, reason = "each suite uses a part of it")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sandbox-harden");
pub const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of the files in one of the project's folders.
    pub fn with_copy_of(folder: &str) -> Self {
        let scratch = Self::new();
        scratch.copy_tree(&project(folder), "");
        scratch
    }

    fn copy_tree(&self, from: &Path, to: &str) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let name = format!("{to}{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                self.copy_tree(&entry.path(), &format!("{name}/"));
            } else {
                self.write(&name, fs::read(entry.path()).unwrap());
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces text that must be there.
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from}");
        self.write(name, text.replacen(from, to, 1));
    }

    pub fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(BINARY);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("HOME", self.0.path())
            .env_remove("NO_COLOR")
            // The tester's own keys sign nothing.
            .env_remove("SSH_AUTH_SOCK")
            .env_remove("XDG_CONFIG_HOME")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Run {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        command.write_stdin(input).output().unwrap().into()
    }

    /// Runs a POSIX script here, with the program on its path. It stops at the first failure.
    pub fn shell(&self, script: &str, variables: &[(&str, String)]) -> Run {
        let programs = Path::new(BINARY).parent().unwrap().display();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path());
        shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        shell.envs(variables.iter().cloned()).output().unwrap().into()
    }

    /// The `hardening_profile` that `derive` prints, whatever its decision.
    pub fn derive(&self, request: &str) -> Value {
        self.run(&["derive", request, "--format", "json"]).json()["hardening_profile"].take()
    }

    /// Each item by its id.
    pub fn items(&self, request: &str) -> BTreeMap<String, Value> {
        let items = self.run(&["items", request, "--format", "json"]).exits(0).json();
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| (item["id"].as_str().unwrap().to_string(), item.clone()))
            .collect()
    }

    pub fn verdict(&self, request: &str, item: &str, verdict: &str, reviewer: &str) -> Run {
        self.run(&["verdict", request, item, verdict, "--reviewer", reviewer])
    }

    /// Accepts what is pending or stale, rejects what is withheld, and signs off.
    pub fn approve(&self, request: &str) {
        for (id, item) in self.items(request).iter().filter(|(id, _)| *id != "signoff:profile") {
            match item["status"].as_str().unwrap() {
                "pending" | "stale" => {
                    drop(self.verdict(request, id, "accept", "reviewer-a").exits(0))
                }
                "withheld" => drop(self.verdict(request, id, "reject", "reviewer-a").exits(0)),
                _ => {}
            }
        }
        self.verdict(request, "signoff:profile", "accept", "reviewer-a").exits(0);
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Self { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks `{text}`:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks `{text}`:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

#[track_caller]
pub fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry.as_str().unwrap()).collect()
}
