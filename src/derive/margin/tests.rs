//! The cut by the code, on behavior that is written out, since the code of a real program differs by machine.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use crate::baseline::Baseline;
use crate::catalog::Syscall;
use crate::derive::enforcement::{Enforcer, Enforcers};
use crate::derive::{Basis, Item, ItemId, Proposal, derive};
use crate::evidence::{Behavior, CodeFile, Sightings, Source, SourceKind, Unreadable, Writes};
use crate::input::Request;
use crate::posture::{AbsPath, Axis, WorkloadRef};

type Functions = Result<&'static str, Unreadable>;

/// For a workload that writes files, and whose code is these files.
fn proposal(files: &[(&str, Functions)]) -> Proposal {
    beside(&[], files)
}

/// The same in an image that also holds these programs, which never ran.
fn beside(idle: &[&str], files: &[(&str, Functions)]) -> Proposal {
    let mut request = Request::default();
    request.workload.reference = Some(WorkloadRef::SkillRef("app@1".into()));
    let mut behavior = Behavior { settled: Axis::iter().collect(), ..Behavior::default() };
    behavior.sources.push(Source {
        name: "app.strace".into(),
        kind: SourceKind::Trace,
        sha256: String::new(),
        lines: 1,
        unread_lines: 0,
    });
    let seen = Sightings { count: 1, succeeded: true, trusted: true, ..Sightings::default() };
    behavior.writes.insert(AbsPath::root().join("/data"), Writes { seen, ..Writes::default() });
    for (path, functions) in files {
        let functions = functions.map(|names| names.split(' ').map(String::from).collect());
        behavior
            .code
            .files
            .insert(AbsPath::root().join(path), CodeFile { soname: None, functions });
    }
    behavior.life.idle_programs =
        Some(idle.iter().map(|path| AbsPath::root().join(path)).collect());
    let target = Enforcer::new("test", |_, _, _| Vec::new());
    derive(
        &request,
        &behavior,
        &Baseline::default(),
        &Default::default(),
        Enforcers { target, today: target },
    )
}

fn calls<'a>(items: impl IntoIterator<Item = &'a Item>) -> BTreeSet<&'static str> {
    items.into_iter().flat_map(Item::calls).map(|(call, _)| call.name()).collect()
}

fn margin(proposal: &Proposal) -> BTreeSet<&'static str> {
    calls(proposal.item(&ItemId::Margin))
}

#[track_caller]
fn note<'a>(proposal: &'a Proposal, words: &str) -> &'a str {
    &proposal.notes.iter().find(|note| note.text.contains(words)).unwrap().text
}

#[test]
fn the_margin_keeps_what_the_program_and_its_libraries_can_call() {
    let cut = proposal(&[
        ("/app/run", Ok("rename syscall")),
        ("/usr/lib/libstore.so.1", Ok("ftruncate64 mkdtemp")),
        ("/usr/lib/libc.so.6", Ok("symlink")),
        ("/usr/lib/ld-linux-x86-64.so.2", Err(Unreadable::Static)),
    ]);
    assert_eq!(Vec::from_iter(margin(&cut)), ["ftruncate", "mkdir", "rename"]);
    assert!(note(&cut, "cannot see").contains("syscall is imported by run"));
}

#[test]
fn one_file_that_cannot_be_read_leaves_it_uncut() {
    let uncut = proposal(&[("/app/run", Ok("rename")), ("/app/helper", Err(Unreadable::Packed))]);
    assert_eq!(margin(&uncut), margin(&proposal(&[])));
    assert!(note(&uncut, "not cut").contains("/app/helper is packed"));
}

#[test]
fn an_import_grants_nothing_and_a_risky_one_is_a_note() {
    let held = proposal(&[("/app/run", Ok("setuid chroot sendmsg rename"))]);
    assert!(calls(&held.items).is_subset(&calls(&proposal(&[]).items)));
    let risky = note(&held, "risky calls");
    assert!(risky.contains("chroot (run) and setuid (run)") && !risky.contains("sendmsg"));
}

#[test]
fn a_program_that_can_start_a_process_is_asked_about_and_a_library_is_not() {
    let clone = ItemId::Call(Syscall::named("clone").unwrap());
    let forking = proposal(&[("/app/run", Ok("fork waitpid"))]);
    let item = forking.item(&clone).unwrap();
    assert_eq!(
        (item.basis, Vec::from_iter(calls([item]))),
        (Basis::Assumed, vec!["clone", "rseq", "set_robust_list", "wait4"])
    );

    let linked = proposal(&[("/app/run", Ok("rename")), ("/usr/lib/libbig.so.1", Ok("fork"))]);
    assert!(linked.item(&clone).is_none());
}

#[test]
fn another_program_leaves_it_uncut_and_a_starter_is_still_asked_about() {
    let files = [("/app/run", Ok("fork waitpid"))];
    let uncut = beside(&["/bin/sh"], &files);
    assert_eq!(margin(&uncut), margin(&proposal(&[])));
    assert!(note(&uncut, "not cut").contains("/bin/sh"));
    let clone = ItemId::Call(Syscall::named("clone").unwrap());
    assert_eq!(calls(uncut.item(&clone)), calls(proposal(&files).item(&clone)));
    assert!(uncut.item(&clone).is_some());
}
