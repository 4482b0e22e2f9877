//! The project's own promise: its module order.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::project;

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn a_module_imports_only_those_above_it() {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let overview = page.lines().take_while(|line| !line.starts_with("## "));
    let named = overview.filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    let order: Vec<_> = named
        .map(|(name, _)| name)
        .filter(|name| name.bytes().all(|b| b.is_ascii_lowercase()))
        .collect();
    assert_eq!(
        order.len(),
        fs::read_dir(project("src"))
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().path().is_dir())
            .count()
    );
    for (position, module) in order.iter().enumerate() {
        for file in files_under(&project("src").join(module))
            .iter()
            .filter(|file| file.extension().is_some_and(|kind| kind == "rs"))
        {
            let source = fs::read_to_string(file).unwrap();
            for below in &order[position + 1..] {
                assert!(
                    !source.contains(&format!("crate::{below}")),
                    "{} imports {below}",
                    file.display()
                );
            }
        }
    }
}
