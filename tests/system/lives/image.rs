//! The rig's image is this machine's /usr, of which a tar needs only the code that ran.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Scratch;

/// The kernel opens it by itself, as it does the interpreter of a script.
const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

pub fn of_programs(trace: &Path, scratch: &Scratch) -> PathBuf {
    let text = Command::new("gzip").arg("-cdf").arg(trace).output().unwrap().stdout;
    let text = String::from_utf8_lossy(&text);
    let is_in_usr = |path: &&Path| {
        path.is_absolute()
            && path.canonicalize().is_ok_and(|it| it.starts_with("/usr") && it.is_file())
    };
    let programs = BTreeSet::from_iter(
        text.split("execve(\"").skip(1).filter_map(|rest| rest.split('"').next()),
    );
    let interpreters =
        Vec::from_iter(programs.iter().filter_map(|program| interpreter_of(program)));
    let libraries = text.split(['"', '<', '>']).filter(|path| path.contains(".so"));
    let named = libraries.chain(programs).chain(interpreters.iter().map(String::as_str));
    let named: BTreeSet<_> = named.chain([LOADER]).map(Path::new).collect();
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

fn interpreter_of(program: &str) -> Option<String> {
    let script = std::fs::read_to_string(program).ok()?;
    Some(script.strip_prefix("#!")?.split_whitespace().next()?.into())
}

/// The file, and each link on the way to it.
fn with_link_targets(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_real_folder =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    std::iter::successors(in_real_folder(path), move |link| {
        in_real_folder(&link.parent()?.join(link.read_link().ok()?))
    })
}
