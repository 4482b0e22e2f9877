//! A service's health check and hooks.

use super::project::{Layer, Stack};
use crate::baseline::DeclaredCommand;
use crate::input::Result;
use crate::input::document::{Node, Tag};
use crate::platform::container::read::health::{self, HEALTHCHECK};

pub const HOOKS: [&str; 2] = ["post_start", "pre_stop"];

pub fn read(service: &Stack<'_>) -> Result<Vec<DeclaredCommand>> {
    let mut commands: Vec<_> = health_check(service)?.into_iter().collect();
    for name in HOOKS {
        for (hook, layer) in service.items(name)? {
            let command = hook.get("command");
            let mut words = words(&command, layer)?;
            // Compose splits a line into words itself, and starts no shell.
            if let (Some(_), [line]) = (command.as_text(), words.as_slice()) {
                words = shell_words::split(line).unwrap_or_else(|_| vec![line.clone()]);
            }
            if !words.is_empty() {
                commands.push(DeclaredCommand {
                    name: name.into(),
                    words,
                    origin: (&command).into(),
                });
            }
        }
    }
    Ok(commands)
}

fn health_check(service: &Stack<'_>) -> Result<Option<DeclaredCommand>> {
    let checks = service.values(HEALTHCHECK);
    let last = |key: &str| {
        let mut stated = checks.iter().rev().map(|(check, layer)| (check.get(key), *layer));
        let last = stated.find(|(value, _)| {
            value.tag.is_some() || value.one_or_more().is_ok_and(|values| !values.is_empty())
        });
        last.filter(|(value, _)| value.tag != Some(Tag::Reset))
    };
    if last("disable").map_or(Ok(false), |(switch, layer)| layer.expand(&switch)?.is_true())? {
        return Ok(None);
    }
    let Some((test, layer)) = last("test") else { return Ok(None) };
    let mut words = words(&test, layer)?;
    if test.as_text().is_some() {
        words = health::through_a_shell(&words.concat());
    }
    Ok(health::check(HEALTHCHECK, &words, (&test).into()))
}

/// The words of a command, with variables expanded. A word that fails to expand is kept as written.
fn words(command: &Node, layer: &Layer) -> Result<Vec<String>> {
    let expand = |word: &Node| {
        let text = word.text()?;
        Ok(layer
            .variables
            .expand(text, &word.into())
            .map_or_else(|_| text.into(), |term| term.shown()))
    };
    command.one_or_more()?.iter().map(expand).collect()
}
