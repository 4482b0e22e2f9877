//! One Quadlet file with its drop-ins, and how Podman's generator reads a value.

use crate::baseline::loader::{Loader, file_name};
use crate::baseline::settings::{Settings, Statements};
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::read::settings::TABLE;
use crate::platform::systemd::read::drop_ins_beside;
use crate::platform::systemd::read::settings as unit_settings;
use crate::platform::systemd::read::unit::{self, Assignment};

/// Each section that makes a file Quadlet's. The file's name ends in the same word.
const SECTIONS: [&str; 7] = ["Container", "Pod", "Network", "Volume", "Kube", "Image", "Build"];

/// The section that tells what the file defines.
pub fn section_of(text: &str) -> Option<&'static str> {
    let rows = || {
        text.lines().map(str::trim).filter(|row| !row.is_empty() && !row.starts_with(['#', ';']))
    };
    let is_unit = !text.starts_with("#!") && rows().next().is_some_and(|row| row.starts_with('['));
    let named = |row: &str| {
        let name = row.strip_prefix('[')?.strip_suffix(']')?;
        SECTIONS.into_iter().find(|section| *section == name)
    };
    rows().find_map(named).filter(|_| is_unit)
}

pub struct Setting {
    pub assignment: Assignment,
    pub file: NamedFile,
}

impl Setting {
    pub fn value(&self) -> &str {
        &self.assignment.value
    }

    /// Split at blanks outside quotes, with the escapes of C.
    pub fn words(&self) -> Result<Vec<String>> {
        let mut is_escaped = false;
        let unescaped = self.value().chars().map(|character| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = character == '\\' && !was_escaped;
            match character {
                'n' if was_escaped => '\n',
                't' if was_escaped => '\t',
                other => other,
            }
        });
        let words = unit::words(&unescaped.collect::<String>());
        words.ok_or_else(|| self.assignment.origin.error("a quote is never closed", "close it"))
    }
}

pub struct QuadletFile {
    pub file: NamedFile,
    section: &'static str,
    settings: Vec<Setting>,
    /// Those that go to systemd as they are.
    pub of_the_unit: Vec<Setting>,
}

impl QuadletFile {
    pub fn new(file: &NamedFile, text: &Text, section: &'static str) -> Result<Self> {
        let mut read =
            Self { file: file.clone(), section, settings: Vec::new(), of_the_unit: Vec::new() };
        read.add(file, text)?;
        Ok(read)
    }

    fn add(&mut self, file: &NamedFile, text: &Text) -> Result<()> {
        for (section, assignments) in unit::sections(text)? {
            let settings = assignments
                .into_iter()
                .map(|assignment| Setting { assignment, file: file.clone() });
            if section == self.section {
                self.settings.extend(settings);
            } else if !section.starts_with("X-") {
                self.of_the_unit.extend(settings);
            }
        }
        Ok(())
    }

    /// Those in the folders beside it, then the given ones, each of which replaces any of its name.
    pub fn add_drop_ins(
        &mut self,
        given: &[&(NamedFile, Text)],
        loader: &mut Loader,
    ) -> Result<()> {
        let is_given = |found: &NamedFile| {
            given.iter().any(|(file, _)| file_name(&file.name) == file_name(&found.name))
        };
        for file in drop_ins_beside(&self.file, self.stem(), &self.section.to_lowercase()) {
            if !is_given(&file)
                && let Some(text) = loader.referred_text(&file)?
            {
                self.add(&file, &text)?;
            }
        }
        given.iter().try_for_each(|(file, text)| self.add(file, text))
    }

    pub fn stem(&self) -> &str {
        let name = file_name(&self.file.name);
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// What Podman calls the container, network, volume or pod.
    pub fn resource_name(&self) -> String {
        let stated = self.text(&format!("{}Name", self.section));
        stated.map_or_else(
            || format!("systemd-{}", self.stem()),
            |name| name.replace("%N", self.stem()),
        )
    }

    /// The service's `Environment=`, from which systemd fills in the command's variables.
    pub fn environment(&self) -> impl Iterator<Item = &Setting> {
        self.of_the_unit.iter().filter(|one| one.assignment.key == "Environment")
    }

    /// Its own keys but `others`, each with the values that count.
    pub fn statements(&self, others: &[&str]) -> Statements {
        let mut stated = Statements::default();
        for Setting { assignment: Assignment { key, value, .. }, .. } in &self.settings {
            match TABLE.spelling(key) {
                _ if others.contains(&key.as_str()) => {}
                key if value.is_empty() => drop(stated.take(key)),
                key => stated.add(key, value.as_str()),
            }
        }
        stated
    }

    /// What systemd does around the container, on the host.
    pub fn unit_settings(&self) -> Settings {
        let assignments = self.of_the_unit.iter().map(|setting| &setting.assignment);
        unit_settings::TABLE.settle(unit_settings::statements(assignments))
    }

    /// The values of a key since an empty one last cleared it.
    pub fn all(&self, key: &str) -> Vec<&Setting> {
        let mut found: Vec<_> =
            self.settings.iter().filter(|one| one.assignment.key == key).collect();
        let cleared = found.iter().rposition(|one| one.value().is_empty());
        found.split_off(cleared.map_or(0, |index| index + 1))
    }

    pub fn last(&self, key: &str) -> Option<&Setting> {
        self.all(key).pop()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.last(key).map(|setting| setting.value().trim_matches('"'))
    }

    /// The generator takes any other word for false.
    pub fn switch(&self, key: &str) -> Option<(&Setting, bool)> {
        let is_on = ["1", "yes", "true", "on"].contains(&self.text(key)?.to_lowercase().as_str());
        Some((self.last(key)?, is_on))
    }

    /// Rejects a key that looks like a misspelling of a `known` one, as Podman's generator does.
    pub fn refuse_misspelt(&self, known: &[&str]) -> Result<()> {
        for Setting { assignment: Assignment { key, origin, .. }, .. } in &self.settings {
            let is_meant = |meant: &&&str| {
                let distance = || strsim::osa_distance(&key.to_lowercase(), &meant.to_lowercase());
                key.len() < 40 && distance() <= usize::from(meant.len() > 6)
            };
            if let Some(meant) =
                known.iter().find(is_meant).filter(|_| !known.contains(&key.as_str()))
            {
                return Err(origin
                    .error(format!("unknown key `{key}`"), format!("did you mean `{meant}`?")));
            }
        }
        Ok(())
    }
}
