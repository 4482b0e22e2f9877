//! The project's own promises: its module order and its README.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{BINARY, Scratch, project};

fn files_under(folder: &Path) -> Vec<PathBuf> {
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

/// The blocks that build or install the program are what runs this test; every other one is run as written.
#[cfg(unix)]
#[test]
fn the_commands_of_the_readme_work() {
    let readme = fs::read_to_string(project("README.md")).unwrap();
    let blocks: Vec<_> = readme
        .split("```")
        .filter_map(|block| block.strip_prefix("sh\n"))
        .filter(|block| !block.starts_with("cargo "))
        .collect();
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(project("samples"), scratch.path("samples")).unwrap();
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let output = std::process::Command::new("sh")
        .args(["-ec", &blocks.concat()])
        .env("PATH", path)
        .current_dir(scratch.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains("passed: "));
}
