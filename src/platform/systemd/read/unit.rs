//! The syntax of a unit file: its sections' settings, their words and their specifiers.

use crate::baseline::loader::file_name;
use crate::baseline::{DROP_IN, Origin};
use crate::input::{Result, Text};

#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: String,
    pub value: String,
    pub origin: Origin,
    /// The name of the drop-in that holds it; none in the unit's own file.
    pub drop_in: Option<String>,
    /// Whether it stands under `[Service]`.
    pub is_of_the_service: bool,
}

impl Assignment {
    pub fn is_exported(&self) -> bool {
        self.drop_in.as_deref() == Some(DROP_IN)
    }
}

/// The drop-in that starts at this comment: `systemctl cat` puts its path above each file, and an
/// export names its maker, whatever the file is called by now.
fn announced_drop_in(row: &str) -> Option<&str> {
    match row.strip_prefix("# ")? {
        path if path.starts_with('/') && path.contains(".d/") && !path.contains(' ') => {
            Some(file_name(path)).filter(|name| name.ends_with(".conf"))
        }
        title => title.starts_with("Hardening for ").then_some(DROP_IN),
    }
}

fn section(row: &str) -> Option<&str> {
    row.strip_prefix('[')?.strip_suffix(']')
}

fn is_comment(row: &str) -> bool {
    row.starts_with(['#', ';'])
}

pub fn is_unit(text: &str) -> bool {
    let mut rows = text.lines().map(str::trim).filter(|row| !row.is_empty() && !is_comment(row));
    let is_section = |row| {
        section(row).is_some_and(|name| {
            ["unit", "service", "install", "container"].contains(&name.to_lowercase().as_str())
        })
    };
    // A script that writes a unit has other lines first.
    rows.next().is_some_and(is_section) || (!text.starts_with("#!") && rows.take(3).any(is_section))
}

/// Each section in order, by name.
pub fn sections(text: &Text) -> Result<Vec<(String, Vec<Assignment>)>> {
    let mut rows = (1..).zip(text.content.lines().map(str::trim));
    let mut drop_in = Some(file_name(&text.name)).filter(|name| name.ends_with(".conf"));
    let mut sections: Vec<(String, Vec<Assignment>)> = Vec::new();
    while let Some((line, first)) = rows.next() {
        if is_comment(first) {
            drop_in = announced_drop_in(first).or(drop_in);
            continue;
        }
        let origin = Origin::Line { file: text.name.clone(), line };
        let (mut row, mut last) = (first.to_string(), first);
        while (last.len() - last.trim_end_matches('\\').len()) % 2 == 1 {
            row.pop();
            last = rows.find(|(_, next)| !is_comment(next)).map_or("", |(_, next)| next);
            row.extend([" ", last]);
        }
        if row.starts_with('[') {
            let name = section(&row).ok_or_else(|| {
                origin.error(
                    "the section's name is not closed, or text follows it",
                    "write it alone on its line, as [Service]",
                )
            })?;
            sections.push((name.to_string(), Vec::new()));
        } else if let Some(((key, value), (section, settings))) =
            row.split_once('=').zip(sections.last_mut())
        {
            let (key, value) = (key.trim().into(), value.trim().into());
            let (drop_in, is_of_the_service) = (drop_in.map(String::from), section == "Service");
            settings.push(Assignment { key, value, origin, drop_in, is_of_the_service });
        }
    }
    Ok(sections)
}

/// Those of every section that systemd reads.
pub fn assignments(text: &Text) -> Result<Vec<Assignment>> {
    let mut sections = sections(text)?;
    if sections.iter().any(|(name, _)| name == "Container") {
        return Err(text.error(
            "this is a Quadlet file, and no service unit",
            "give it as NAME.container, or give the output of `podman inspect` for its container",
        ));
    }
    sections.retain(|(name, _)| !name.starts_with("X-"));
    if sections.iter().all(|(name, _)| name != "Service") && !text.name.ends_with(".conf") {
        return Err(text.error(
            "the unit has no [Service] section",
            "give the .service file; the section's name has a capital S",
        ));
    }
    Ok(sections.into_iter().flat_map(|(_, settings)| settings).collect())
}

/// Splits at blanks outside quotes. None when a quote is left open.
pub fn words(value: &str) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    let mut quote = None;
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => words.last_mut()?.extend(characters.next()),
            ('"' | '\'', None) => quote = Some(character),
            (_, Some(open)) if character == open => quote = None,
            (_, None) if character.is_whitespace() => words.push(String::new()),
            _ => words.last_mut()?.push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    quote.is_none().then_some(words)
}

/// With the system manager's specifiers filled in. None for one that the files cannot tell.
pub fn resolved(word: &str, unit: Option<&str>) -> Option<String> {
    let (prefix, instance) = unit.map_or((None, None), |name| {
        name.split_once('@')
            .map_or((Some(name), None), |(prefix, instance)| (Some(prefix), Some(instance)))
    });
    let mut text = String::new();
    let mut characters = word.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('%') | None => text.push('%'),
            Some('n') => text.extend([unit?, ".service"]),
            Some(specifier) => text.push_str(match specifier {
                'N' => unit?,
                'p' => prefix?,
                'i' => instance.filter(|instance| !instance.is_empty())?,
                't' => "/run",
                'S' => "/var/lib",
                'C' => "/var/cache",
                'L' => "/var/log",
                'E' => "/etc",
                'T' => "/tmp",
                'V' => "/var/tmp",
                'h' => "/root",
                _ => return None,
            }),
        }
    }
    Some(text)
}
