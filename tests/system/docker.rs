//! Images, networks and containers on the local Docker engine, each removed when it is dropped.
//! No registry is used: an image is made of this machine's own programs.

use std::collections::BTreeSet;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

pub fn docker(arguments: &[&str]) -> Output {
    Command::new("docker").args(arguments).output().expect("docker is not installed")
}

#[track_caller]
pub fn stdout_of(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Something of ours on the engine.
pub struct Owned {
    pub name: String,
    removal: &'static [&'static str],
}

impl Owned {
    fn new(removal: &'static [&'static str]) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!(
            "sandbox-harden-test-{}-{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        Self { name, removal }
    }

    /// A name for a container that the caller starts.
    pub fn container() -> Self {
        Self::new(&["rm", "--force", "--volumes"])
    }

    pub fn internal_network() -> Self {
        let network = Self::new(&["network", "rm"]);
        stdout_of(docker(&["network", "create", "--internal", &network.name]));
        network
    }

    /// An image of these programs, by absolute path, with the libraries that they load.
    pub fn image_of_programs(programs: &[&str]) -> Self {
        let libraries = stdout_of(Command::new("ldd").args(programs).output().unwrap());
        let paths = libraries
            .split_whitespace()
            .filter(|word| word.starts_with('/') && !word.ends_with(':'));
        let paths: BTreeSet<_> =
            paths.chain(programs.iter().copied()).map(|path| &path[1..]).collect();
        Self::image_of_tar(Command::new("tar").args(["-chC", "/"]).args(paths))
    }

    /// An image of the archive that `tar` prints.
    pub fn image_of_tar(tar: &mut Command) -> Self {
        let image = Self::new(&["rmi"]);
        let mut tar = tar.stdout(Stdio::piped()).spawn().unwrap();
        let mut import = Command::new("docker");
        stdout_of(
            import
                .args(["import", "-", &image.name])
                .stdin(tar.stdout.take().unwrap())
                .output()
                .unwrap(),
        );
        assert!(tar.wait().unwrap().success());
        image
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        docker(&[self.removal, &[&self.name]].concat());
    }
}
