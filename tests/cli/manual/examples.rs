//! Runs every `console` block of the manual, and compares what it prints with the page.
//!
//! The tutorial runs in a copy of samples/stack, and each other page in a copy of what the tutorial
//! left. `…` stands for any lines where it is alone, and otherwise for any part of one line.
//! `INSTA_UPDATE=always cargo test --test cli manual` rewrites the output that differs.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;

use super::Page;
use crate::effort::Reviewer;
use crate::support::{Scratch, project};

const TUTORIAL: &str = "docs/tutorial.md";
const CUT: &str = "…";
/// The one command that needs a terminal. It is answered as the tutorial tells its reader to.
const REVIEW: &str = "sandbox-harden review security --reviewer reviewer-a\n";

fn fits(shown: &str, printed: &str) -> bool {
    let pattern = String::from_iter(shown.lines().map(|line| match line {
        CUT => r"(?:.*\n)*".into(),
        _ => regex::escape(line).replace(CUT, ".*") + r"\n",
    }));
    Regex::new(&format!(r"\A{pattern}\z")).unwrap().is_match(printed)
}

/// The printed lines that are most like the shown ones, with cuts between them.
fn refreshed(shown: &str, printed: &str) -> String {
    let lines = Vec::from_iter(printed.split_inclusive('\n'));
    let wanted = Vec::from_iter(shown.split_inclusive('\n').filter(|line| line.trim() != CUT));
    let nearest = |line: &&str| {
        let likeness = |at: &usize| strsim::sorensen_dice(line, lines[*at]);
        let fitting = lines.iter().position(|other| fits(line, other));
        fitting.or_else(|| (0..lines.len()).max_by(|a, b| likeness(a).total_cmp(&likeness(b))))
    };
    let kept = BTreeSet::from_iter(wanted.iter().filter_map(nearest));
    let is_whole = wanted.len() == shown.lines().count();
    let mut result = Vec::from_iter(lines.iter().enumerate().map(|(at, line)| {
        let as_shown = wanted.iter().find(|other| fits(other, line));
        if is_whole || kept.contains(&at) { as_shown.unwrap_or(line) } else { "…\n" }
    }));
    result.dedup_by(|a, b| a == b && a.trim() == CUT);
    result.concat()
}

/// Standard output and standard error, together.
fn run(scratch: &Scratch, folder: &str, command: &str) -> String {
    if command == REVIEW {
        Reviewer::approves(scratch);
        return String::new();
    }
    // The tester's own git settings and keys sign nothing.
    let home = scratch.path("").display().to_string();
    let variables =
        [("HOME", home.clone()), ("XDG_CONFIG_HOME", home), ("GIT_CONFIG_NOSYSTEM", "1".into())];
    let run = scratch.shell(&format!("cd {folder}; exec 2>&1; {command}"), &variables);
    assert!(run.code < 2, "{command}{}", run.stdout);
    run.stdout
}

/// Describes each example that differs.
fn differences(page: &Page, scratch: &Scratch, folder: &str) -> Vec<String> {
    let example = Regex::new(r"(?m)^\$ ((?:.*\\\n)*.*\n)((?:(?:[^$\n].*)?\n)*)").unwrap();
    let mut differences = Vec::new();
    let mut parts = Vec::from_iter(page.text.split("```").map(String::from));
    for block in parts.iter_mut().filter(|part| part.starts_with("console\n")) {
        assert!(block.starts_with("console\n$ "), "{}: output without a command", page.path);
        let current = example.replace_all(block, |found: &regex::Captures<'_>| {
            let (command, shown) = (&found[1], &found[2]);
            let printed = run(scratch, folder, command);
            if fits(shown, &printed) {
                return found[0].to_string();
            }
            differences
                .push(format!("{}: $ {command}shows:\n{shown}but prints:\n{printed}", page.path));
            format!("$ {command}{}", refreshed(shown, &printed))
        });
        *block = current.into_owned();
    }
    if !differences.is_empty() && std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(project(&page.path), parts.join("```")).unwrap();
        differences.clear();
    }
    differences
}

#[test]
fn every_example_prints_what_the_manual_shows() {
    let stack = Scratch::with_copy_of("samples/stack");
    let mut found = differences(&Page::read(TUTORIAL), &stack, ".");
    stack.run(&["check", "security", "--exported", "hardened"]).exits(0);
    for page in Page::all().iter().filter(|page| page.path != TUTORIAL) {
        let samples = Scratch::with_copy_of("samples");
        let finished = ("FINISHED", stack.path("").display().to_string());
        samples.shell(r#"cp -R "$FINISHED"/. stack"#, &[finished]).exits(0);
        found.extend(differences(page, &samples, "stack"));
    }
    assert!(
        found.is_empty(),
        "{}\nTo rewrite them: INSTA_UPDATE=always cargo test --test cli manual",
        found.join("\n")
    );
}

#[test]
fn only_a_cut_excuses_a_difference() {
    assert!(fits("…\nb …\n", "a\nb c\n"));
    for shown in ["a\n", "b c\n", "a\nb\n", "a…c\n", "…\nb c\na\n", ".\nb c\n", ""] {
        assert!(!fits(shown, "a\nb c\n"), "{shown}");
    }
}

#[test]
fn an_update_keeps_the_cuts() {
    let printed = "one\ntwo\nfailed: it is stale [open-item]\nnext: review it\nend\n";
    let shown = "…\nfailed: it is stale\nnext: …\n…\n";
    assert_eq!(refreshed(shown, printed), "…\nfailed: it is stale [open-item]\nnext: …\n…\n");
    assert_eq!(refreshed("one\n", printed), printed);
}
