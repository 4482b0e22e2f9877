//! How an override is deployed: the commands, and the script that makes a plain `up` keep it.

use std::path::{Path, PathBuf};

use super::own_service;
use crate::derive::enforcement::Enforcer;
use crate::export::yaml_writer::comment;
use crate::export::{Format, Subject};
use crate::input::files::relative_by_text;
use crate::input::visible;
use crate::platform::container::enforce::Network;
use crate::platform::container::guard::write as guard;
use crate::platform::container::write::network;

pub const SCRIPT_FILE: &str = "compose-up.sh";

fn word(path: &Path) -> String {
    shell_words::quote(&visible(&path.display().to_string())).into_owned()
}

fn home<'a>(subject: &Subject<'a>) -> &'a Path {
    let first = own_service(subject).and_then(|service| service.files.first());
    first.and_then(|file| file.path.parent()).unwrap_or(Path::new(""))
}

/// As a path in a Compose file has to say it: from the folder of the first one.
pub fn from_the_project(subject: &Subject<'_>, path: &Path) -> PathBuf {
    relative_by_text(path, home(subject))
}

fn folder(subject: &Subject<'_>) -> PathBuf {
    subject.folder.as_deref().map(|folder| from_the_project(subject, folder)).unwrap_or_default()
}

/// Where the export lies.
pub fn bundle_folder(subject: &Subject<'_>) -> String {
    let way = folder(subject);
    let way = if way.starts_with("..") { way } else { Path::new(".").join(way) };
    way.display().to_string().trim_end_matches('/').into()
}

/// The stack's own files and then the override; and its files of variables.
fn files(subject: &Subject<'_>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let seen = |files: &[crate::input::NamedFile]| -> Vec<_> {
        let named = files.iter().filter(|file| !file.is_stdin());
        named.map(|file| from_the_project(subject, &file.path)).collect()
    };
    let (mut own, variables) = own_service(subject)
        .map(|service| (seen(&service.files), seen(&service.variable_files)))
        .unwrap_or_default();
    own.extend(own.is_empty().then(|| "compose.yaml".into()));
    own.push(folder(subject).join(Format::COMPOSE.file_name));
    (own, variables)
}

fn flags(subject: &Subject<'_>) -> String {
    let (files, variables) = files(subject);
    let variables = variables.iter().map(|file| format!("--env-file {}", word(file)));
    Vec::from_iter(variables.chain(files.iter().map(|file| format!("-f {}", word(file))))).join(" ")
}

fn has_script(subject: &Subject<'_>) -> bool {
    subject.folder.is_some() && own_service(subject).is_some()
}

/// To be run in the folder of the first Compose file.
pub fn commands(subjects: &[Subject<'_>]) -> String {
    let Some(first) = subjects.first() else { return String::new() };
    let up = format!("docker compose {} up -d", flags(first));
    let mut commands = match has_script(first) {
        true => format!(
            "sh {}\n# It runs `{up}`,\n# and names those files in .env, so that a later plain `up -d` keeps the hardening.",
            word(&folder(first).join(SCRIPT_FILE))
        ),
        false => up,
    };
    if subjects.iter().any(|subject| network(subject, Enforcer::COMPOSE) == Network::Guarded) {
        commands += &format!("\n{}", guard::how_to_rejoin(&word(Path::new(&bundle_folder(first)))));
    }
    commands
}

/// `new_mounts` are by workload, as `Override` has them.
pub fn script<'a>(
    subject: &Subject<'_>,
    new_mounts: impl Iterator<Item = (&'a String, &'a Vec<[String; 3]>)>,
) -> Option<(String, String)> {
    let back =
        relative_by_text(home(subject), subject.folder.as_deref().filter(|_| has_script(subject))?);
    let (files, mut variables) = files(subject);
    let listed = Vec::from_iter(files.iter().map(|file| file.display().to_string())).join(":");
    let mut checks = String::new();
    for (name, mounts) in new_mounts {
        checks += &comment(name, "    ");
        checks
            .extend(mounts.iter().map(|mount| format!("    keeps {}\n", shell_words::join(mount))));
    }
    let settings = format!(
        "bundle={}\ncd \"$(dirname \"$0\")\"/{}\nfiles={}\nvariables={}\n\n\
         compose() {{ ${{COMPOSE:-docker compose}} {} \"$@\"; }}\n\n\
         check_new_mounts() {{\n{checks}    :\n}}\n",
        word(Path::new(&bundle_folder(subject))),
        word(&Path::new(".").join(back)),
        word(Path::new(&listed)),
        word(&variables.pop().unwrap_or(".env".into())),
        flags(subject),
    );
    Some((SCRIPT_FILE.into(), include_str!("compose-up.sh").replacen("# SETTINGS\n", &settings, 1)))
}
