//! What the code that ran is able to call. It narrows the margin, and grants nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Syscall, calls_behind, reachable_calls};
use crate::derive::command_programs::file_name;
use crate::derive::phrases::{count, short_list};
use crate::derive::{Inputs, Note, NoteId};
use crate::evidence::{Behavior, CodeFile};
use crate::posture::{AbsPath, Axis};

/// The functions with which a C program starts a process, other than to become a daemon.
const STARTERS: [&str; 6] = ["fork", "vfork", "posix_spawn", "posix_spawnp", "system", "popen"];

/// How the names of libc and its loader begin.
const C_LIBRARY: [&str; 6] = ["libc.so", "libc.musl", "libc-2.", "ld-linux", "ld-musl", "ld-2."];

/// The functions of every program and library that ran.
pub struct ReachableCalls<'a> {
    files: BTreeMap<&'a AbsPath, &'a BTreeSet<String>>,
    pub calls: BTreeSet<Syscall>,
    /// Whether no other program could run, so that the margin may be cut to `calls`.
    pub is_all: bool,
}

impl<'a> ReachableCalls<'a> {
    /// None unless all the code that ran was read: what is unread may call anything.
    pub fn of(inputs: &Inputs<'a>, notes: &mut Vec<Note>) -> Option<Self> {
        own_code(inputs).next()?;
        let unread = |(path, file): (_, &CodeFile)| {
            file.functions.as_ref().err().map(|why| format!("{path} {why}"))
        };
        let mut reasons: Vec<_> = own_code(inputs).filter_map(unread).collect();
        if inputs.behavior.life.has_unlisted_code {
            reasons.push("the trace does not name every file that ran".into());
        }
        let is_read = reasons.is_empty();
        reasons.extend(other_programs(inputs));
        let is_all = reasons.is_empty();
        if !is_all {
            let text = format!(
                "The related calls are not cut to what the code can call, since {}.",
                short_list(reasons)
            );
            notes.push(Note::on(NoteId::RelatedCallsUncut, Axis::Seccomp, text));
        }
        if !is_read {
            return None;
        }
        let files: BTreeMap<_, _> = readable(inputs).collect();
        let functions = files.values().copied().flatten().map(String::as_str);
        let mut paths = inputs.behavior.code.files.keys();
        let has_musl = paths.any(|path| path.as_str().contains("musl"));
        let calls = reachable_calls(functions, inputs.arch, has_musl);
        Some(Self { files, calls, is_all })
    }

    /// A program that can start a process, and the function that does it.
    /// Libraries are skipped, since much of their code is never used.
    pub fn starter(&self, inputs: &Inputs<'_>) -> Option<(&'a AbsPath, &'static str)> {
        let is_program = |path: &AbsPath| {
            let soname = inputs.behavior.code.files.get(path).and_then(|file| file.soname.as_ref());
            soname.is_none() && !file_name(path.as_str()).contains(".so")
        };
        self.files.iter().filter(|(path, _)| is_program(path)).find_map(|(path, functions)| {
            STARTERS.into_iter().find(|name| functions.contains(*name)).map(|name| (*path, name))
        })
    }

    /// What was cut, and what the cut cannot see.
    pub fn account_of_cut(&self, cut: usize) -> Note {
        let importing = |function: &str| {
            let files = self.files.iter().filter(|(_, functions)| functions.contains(function));
            let names = short_list(files.map(|(path, _)| file_name(path.as_str())));
            if names.is_empty() { names } else { format!(" ({function} is imported by {names})") }
        };
        let text = format!(
            "The related calls lack {} that no function in the {} of code can make. The cut cannot see raw \
             system calls{}, or code that is first loaded after the recording{}. To keep them all, \
             give a listing in place of the image's tar.",
            count(cut, "call"),
            count(self.files.len(), "file"),
            importing("syscall"),
            importing("dlopen"),
        );
        Note::on(NoteId::RelatedCallsCut, Axis::Seccomp, text)
    }
}

/// A rare request or an operator may start a program that no recording shows, under the same filter.
fn other_programs(inputs: &Inputs<'_>) -> Option<String> {
    let Behavior { life, code, .. } = inputs.behavior;
    match &life.idle_programs {
        _ if inputs.baseline.deployment.unit().is_some() => {
            Some("a unit may start any program of its host".into())
        }
        None => Some("the evidence file does not say what other programs the image holds".into()),
        Some(idle) => (idle.iter().find(|program| !code.files.contains_key(*program)))
            .map(|program| format!("the image holds programs that never ran, such as {program}")),
    }
}

/// Each call that a function of the code stands for, with the name of the first file that has one.
pub fn holders<'a>(inputs: &Inputs<'a>) -> BTreeMap<Syscall, &'a str> {
    let mut held = BTreeMap::new();
    for (path, functions) in readable(inputs) {
        let calls = functions.iter().flat_map(|function| calls_behind(function));
        for call in calls.filter(|call| call.exists_on(inputs.arch)) {
            held.entry(call).or_insert(file_name(path.as_str()));
        }
    }
    held
}

/// The code files other than libc.
/// libc can make every call, so only what the other files import from it counts.
fn own_code<'a>(inputs: &Inputs<'a>) -> impl Iterator<Item = (&'a AbsPath, &'a CodeFile)> {
    inputs.behavior.code.files.iter().filter(|(path, _)| {
        !C_LIBRARY.iter().any(|start| file_name(path.as_str()).starts_with(start))
    })
}

fn readable<'a>(inputs: &Inputs<'a>) -> impl Iterator<Item = (&'a AbsPath, &'a BTreeSet<String>)> {
    own_code(inputs).filter_map(|(path, file)| Some((path, file.functions.as_ref().ok()?)))
}
