//! Every link of the manual, and every page that the program or its scripts name, leads somewhere.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::Page;
use crate::project::files_under;
use crate::support::project;

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    String::from_iter(heading.trim().to_lowercase().chars().filter(is_kept)).replace(' ', "-")
}

fn exists(path: &str, wanted: Option<&str>) -> bool {
    project(path).exists()
        && wanted.is_none_or(|wanted| {
            let page = Page::read(path);
            let mut headings =
                page.prose().flat_map(str::lines).filter(|line| line.starts_with('#'));
            headings.any(|heading| anchor(heading.trim_start_matches('#')) == wanted)
        })
}

#[test]
fn every_relative_link_resolves() {
    let link = Regex::new(r"\]\(([^:)#]*)(?:#([^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in Page::all() {
        for found in page.prose().flat_map(|text| link.captures_iter(text)) {
            let path = match &found[1] {
                "" => page.path.clone(),
                file => Path::new(&page.path).with_file_name(file).display().to_string(),
            };
            if !exists(&path, found.get(2).map(|anchor| anchor.as_str())) {
                broken.push(format!("{}: {}", page.path, &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md").text;
    for page in Page::all().iter().filter(|page| page.path != "README.md") {
        assert!(readme.contains(&format!("]({})", page.path)), "{}", page.path);
    }
}

#[test]
fn every_page_that_the_program_names_exists() {
    let mention = Regex::new(r"(docs/[\w-]+\.md)(?:#([\w-]+))?").unwrap();
    let mut count = 0;
    for file in ["src", "samples", "themes"].iter().flat_map(|name| files_under(&project(name))) {
        let bytes = fs::read(&file).unwrap();
        for found in mention.captures_iter(&String::from_utf8_lossy(&bytes)) {
            let anchor = found.get(2).map(|anchor| anchor.as_str());
            assert!(exists(&found[1], anchor), "{}: {}", file.display(), &found[0]);
            count += 1;
        }
    }
    assert!(count > 0);
}
