//! The rig's image is this machine's /usr, of which a tar needs only what a trace names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Scratch;

/// What the kernel opens by itself: the loader, and the interpreter of a script.
const UNNAMED: [&str; 3] = ["/lib64/ld-linux-x86-64.so.2", "/usr/bin/python3", "/bin/sh"];

pub fn of_programs(trace: &Path, scratch: &Scratch) -> PathBuf {
    let text = Command::new("gzip").arg("-cdf").arg(trace).output().unwrap().stdout;
    let text = String::from_utf8_lossy(&text);
    let is_in_usr = |path: &&Path| {
        path.is_absolute()
            && path.canonicalize().is_ok_and(|it| it.starts_with("/usr") && it.is_file())
    };
    let named: BTreeSet<_> = text.split(['"', '<', '>']).chain(UNNAMED).map(Path::new).collect();
    let mut members = BTreeSet::from(["/bin", "/lib", "/lib64", "/sbin"].map(PathBuf::from));
    members.extend(named.into_iter().filter(is_in_usr).flat_map(with_link_targets));
    let lines: Vec<_> = members.iter().map(|path| format!(".{}", path.display())).collect();
    scratch.write("members", lines.join("\n"));

    let archive = scratch.path("programs.tar");
    let mut tar = Command::new("tar");
    tar.args(["-C", "/", "--no-recursion", "-cf"]).arg(&archive);
    assert!(tar.arg("-T").arg(scratch.path("members")).status().unwrap().success());
    archive
}

/// The file, and each link on the way to it.
fn with_link_targets(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_real_folder =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    std::iter::successors(in_real_folder(path), move |link| {
        in_real_folder(&link.parent()?.join(link.read_link().ok()?))
    })
}
