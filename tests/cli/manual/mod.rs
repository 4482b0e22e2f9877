//! Holds the manual to the program: its examples, its links, and the pages that the program names.

#[cfg(unix)]
mod examples;
mod links;

use std::fs;

use crate::support::project;

struct Page {
    /// From the project's root.
    path: String,
    text: String,
}

impl Page {
    fn read(path: &str) -> Self {
        let text = fs::read_to_string(project(path)).unwrap().replace("\r\n", "\n");
        Self { path: path.into(), text }
    }

    fn all() -> Vec<Self> {
        let names = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().file_name());
        let mut paths = Vec::from_iter(names.map(|name| format!("docs/{}", name.display())));
        paths.retain(|path| path.ends_with(".md"));
        paths.extend(["README.md".into(), "CHANGELOG.md".into()]);
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    /// The text outside the fenced blocks.
    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2)
    }

    /// The language and the body of each fenced block.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    }
}

/// Only `console` blocks are run, so output in any other kind would go unchecked.
#[test]
fn only_console_blocks_show_a_prompt_or_output() {
    for page in Page::all() {
        let mut unchecked = Vec::from_iter(page.prose());
        for (language, body) in page.blocks().filter(|(language, _)| *language != "console") {
            assert!(["sh", "yaml", "ini"].contains(&language), "{}: ```{language}", page.path);
            unchecked.push(body);
        }
        for line in unchecked.iter().flat_map(|text| text.lines()) {
            assert!(!line.trim_start().starts_with("$ "), "{}: {line}", page.path);
        }
    }
}

/// Those in `sh` blocks need an engine or a cluster, so they are held only to the program's help.
#[test]
fn the_commands_that_are_not_run_use_real_flags() {
    let scratch = crate::support::Scratch::new();
    let command = regex::Regex::new(r"(?m)(?:^|run: )sandbox-harden (\w+)([^#\n]*)").unwrap();
    let mut count = 0;
    for page in Page::all() {
        for found in page.blocks().flat_map(|(_, body)| command.captures_iter(body)) {
            let help = scratch.run(&[&found[1], "--help"]).exits(0).stdout;
            for flag in found[2].split_whitespace().filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == flag), "{}: {flag}", page.path);
                count += 1;
            }
        }
    }
    assert!(count > 10);
}

#[test]
fn the_workflow_pins_this_version() {
    let pin = concat!("sandbox-harden@", env!("CARGO_PKG_VERSION"), "\n");
    assert!(Page::read("docs/tutorial.md").text.contains(pin));
}
