//! Changes a few keys of a YAML file that people also edit, and leaves its other lines as they are.

use std::ops::Range;
use std::path::Path;

use super::recordings::{load, own_summary, temporary};
use crate::export::yaml_scalar;
use crate::input::files::relative_through_links;
use crate::input::{Error, NamedFile, Request, Result, RuntimeFacts, Text};
use crate::posture::{AbsPath, Workload, WorkloadRef};

/// The lines of a top-level key and its value, without the comments that follow it.
fn lines_of(lines: &[&str], key: &str) -> Option<Range<usize>> {
    let is_key =
        |line: &str| line.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with(':'));
    let start = lines.iter().position(|line| is_key(line))?;
    let is_inside = |line: &str| line.starts_with([' ', '-', ']', '}']) && !line.starts_with("---");
    let is_filler = |line: &str| line.trim().is_empty() || line.starts_with('#');
    let length =
        lines[start + 1..].iter().take_while(|line| is_inside(line) || is_filler(line)).count();
    let last = (start + 1..=start + length).rfind(|position| !is_filler(lines[*position]));
    Some(start..last.unwrap_or(start) + 1)
}

/// `value` is YAML on one line.
pub fn with_key(text: &str, key: &str, value: &str) -> String {
    let (mut lines, line): (Vec<_>, _) = (text.lines().collect(), format!("{key}: {value}"));
    let old = lines_of(&lines, key).unwrap_or(lines.len()..lines.len());
    lines.splice(old, [line.as_str()]);
    lines.join("\n") + "\n"
}

pub fn reference_key(reference: &WorkloadRef) -> String {
    match reference {
        WorkloadRef::ImageDigest(digest) => format!("image_digest: {}", yaml_scalar(digest)),
        WorkloadRef::SkillRef(skill) => format!("skill_ref: {}", yaml_scalar(skill)),
    }
}

/// Where the reference has a line of its own, or a commented one, only that line changes.
pub fn with_reference(text: &str, old: &Workload, reference: &WorkloadRef) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    let block = lines_of(&lines, "workload").filter(|block| !lines[block.start].contains('{'));
    let line_after = |mark: &str| {
        block.clone()?.find(|position| {
            let rest = lines[*position].trim_start().strip_prefix(mark);
            rest.is_some_and(|rest| {
                rest.starts_with("image_digest:") || rest.starts_with("skill_ref:")
            })
        })
    };
    let Some(position) = line_after("").or_else(|| line_after("# ")) else {
        let class = old.class.map(|class| format!(", class: {class}")).unwrap_or_default();
        return with_key(text, "workload", &format!("{{{}{class}}}", reference_key(reference)));
    };
    let indent = lines[position].len() - lines[position].trim_start().len();
    let line = format!("{:indent$}{}", "", reference_key(reference));
    lines[position] = &line;
    lines.join("\n") + "\n"
}

pub fn flow_list<T: AsRef<str>>(entries: impl IntoIterator<Item = T>) -> String {
    let entries: Vec<_> = entries.into_iter().map(|entry| yaml_scalar(entry.as_ref())).collect();
    format!("[{}]", entries.join(", "))
}

/// Flags name files from the working directory, and a request names them from its own folder.
pub fn relative_to(file: &NamedFile, folder: &Path) -> String {
    if file.is_stdin() || Path::new(&file.name).is_absolute() {
        return file.name.clone();
    }
    let relative = relative_through_links(&file.path, folder);
    let name = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if name.is_empty() { ".".into() } else { name }
}

pub(super) fn edited_request(
    path: &Path,
    old: &Request,
    reference: &WorkloadRef,
    runtime: &RuntimeFacts,
) -> Result<String> {
    let (mut text, summary) = (Text::read(&NamedFile::at(path))?.content, own_summary(path));
    if old.workload.reference.as_ref() != Some(reference) {
        text = with_reference(&text, &old.workload, reference);
    }
    if old.runtime != *runtime {
        let keys = [
            runtime.user.map(|user| format!("user: {user}")),
            runtime.group.map(|group| format!("group: {group}")),
            runtime.cwd.as_ref().map(|cwd| format!("cwd: {}", yaml_scalar(cwd.as_str()))),
            runtime.arch.map(|arch| format!("arch: {arch}")),
            (runtime.volumes.as_ref())
                .map(|paths| format!("volumes: {}", flow_list(paths.iter().map(AbsPath::as_str)))),
        ];
        text = with_key(
            &text,
            "runtime",
            &format!("{{{}}}", Vec::from_iter(keys.into_iter().flatten()).join(", ")),
        );
    }
    text = with_summary(&text, old, &summary);
    check_edit(path, &text, |new| {
        new.workload.reference.as_ref() == Some(reference)
            && new.runtime == *runtime
            && names(new, &summary)
    })?;
    Ok(text)
}

pub(super) fn names(request: &Request, summary: &NamedFile) -> bool {
    request.evidence.iter().any(|file| file.path == summary.path)
}

/// The text of the request `old`, with the summary among its evidence.
pub(super) fn with_summary(text: &str, old: &Request, summary: &NamedFile) -> String {
    if names(old, summary) {
        return text.into();
    }
    let names = old.evidence.iter().chain([summary]).map(|file| &file.name);
    with_key(text, "evidence", &flow_list(names))
}

/// Lines are edited as text, so the result is read back before it replaces the request.
pub(super) fn check_edit(
    path: &Path,
    text: &str,
    is_right: impl Fn(&Request) -> bool,
) -> Result<()> {
    let copy = temporary(path.parent().unwrap_or(Path::new("")), text)?;
    if load(&path.with_file_name(copy.path().file_name().unwrap_or_default()))
        .is_ok_and(|new| is_right(&new))
    {
        return Ok(());
    }
    Err(Error::new(
        "the request's keys cannot be set, as it is laid out",
        "write it as YAML with each key at the start of a line, as `init` does, and run this again",
    )
    .in_file(path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_changes() {
        let text = "a: 1\nevidence:\n- one\n# between\n- two\n\n# About b.\nb: 2";
        assert_eq!(with_key(text, "evidence", "[x]"), "a: 1\nevidence: [x]\n\n# About b.\nb: 2\n");
        assert_eq!(with_key("ab: 1", "a", "2"), "ab: 1\na: 2\n");
    }

    #[test]
    fn a_reference_keeps_its_place_and_the_class() {
        let (reference, key) = (WorkloadRef::SkillRef("app".into()), "skill_ref: app");
        let old = Workload { reference: None, class: "cli".parse().ok() };
        for (text, expected) in [
            (
                "workload:\n  # why\n  # image_digest: …\nb: 2",
                format!("workload:\n  # why\n  {key}\nb: 2\n"),
            ),
            (
                "workload:\n    class: cli\n    skill_ref: a",
                format!("workload:\n    class: cli\n    {key}\n"),
            ),
            (
                "workload: {class: cli,\n  skill_ref: a}",
                format!("workload: {{{key}, class: cli}}\n"),
            ),
        ] {
            assert_eq!(with_reference(text, &old, &reference), expected);
        }
    }
}
