//! The virtual machines that run real engines: `tests/lab/vm`, from Rust.
//!
//! Tests share a guest, so each keeps to its own folder, unit names and ports.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::support::{Run, project};

pub struct Vm {
    state: PathBuf,
    /// Ends a guest that this run booted, once its standard input closes with this process.
    _keeper: Child,
}

/// Where the images and other downloads are kept from one run to the next.
pub fn state() -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    variable("LAB_STATE").unwrap_or_else(|| {
        let cache = variable("XDG_CACHE_HOME").or(variable("HOME").map(|home| home.join(".cache")));
        cache.expect("set LAB_STATE").join("sandbox-harden-ci/lab")
    })
}

fn script(state: &Path) -> Command {
    let mut command = Command::new(project("tests/lab/vm"));
    command.env("LAB_STATE", state);
    command
}

impl Vm {
    /// systemd 257, Podman, crun, AppArmor and a C compiler. It is built and booted if need be.
    pub fn debian_13() -> &'static Self {
        static GUEST: LazyLock<Vm> = LazyLock::new(|| Vm::hold(state(), "trixie"));
        &GUEST
    }

    /// systemd 252.
    pub fn debian_12() -> &'static Self {
        static GUEST: LazyLock<Vm> =
            LazyLock::new(|| Vm::hold(state().join("bookworm"), "bookworm"));
        &GUEST
    }

    fn hold(state: PathBuf, suite: &str) -> Self {
        let mut command = script(&state);
        command.arg("hold").env("VM_SUITE", suite).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut keeper = command.spawn().unwrap();
        let mut answer = String::new();
        BufReader::new(keeper.stdout.take().unwrap()).read_line(&mut answer).unwrap();
        assert_eq!(answer, "up\n", "the {suite} guest did not start");
        Self { state, _keeper: keeper }
    }

    /// This machine's path for the guest's `/share/NAME`, to read what a script left there.
    pub fn shared(&self, name: &str) -> PathBuf {
        self.state.join("vm/share").join(name)
    }

    /// Copies files and folders into the guest's `/share/FOLDER`, which it empties first.
    pub fn put(&self, folder: &str, files: &[impl AsRef<Path>]) {
        assert!(!folder.is_empty() && !folder.contains(['/', '.']), "`{folder}` is no plain name");
        let target = self.shared(folder);
        if target.exists() {
            std::fs::remove_dir_all(&target).unwrap();
        }
        std::fs::create_dir_all(&target).unwrap();
        for file in files {
            let copied = Command::new("cp").arg("-r").arg(file.as_ref()).arg(&target).status();
            assert!(copied.unwrap().success(), "{}", file.as_ref().display());
        }
    }

    /// Runs a bash script as root in `/share`. All that it prints comes back as `stdout`.
    pub fn run(&self, text: &str) -> Run {
        let mut command = assert_cmd::Command::from_std(script(&self.state));
        let output = command.arg("run").write_stdin(text).output().unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

#[test]
fn a_script_sees_its_files_and_keeps_its_status() {
    let vm = Vm::debian_13();
    vm.put("lab", &[project("Cargo.toml")]);
    vm.run("head -n 1 lab/Cargo.toml; echo left > lab/out; exit 3").exits(3).prints("[package]");
    assert_eq!(std::fs::read_to_string(vm.shared("lab/out")).unwrap(), "left\n");
}
