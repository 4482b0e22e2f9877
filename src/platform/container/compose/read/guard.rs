//! Recognizes an egress guard among the services, and the service that it guards.

use super::project::{ComposeProject, Layer, Stack};
use crate::baseline::Origin;
use crate::input::Result;
use crate::input::document::Node;
use crate::platform::container::guard::{Guard, read as guard};

/// Whether the service is an egress guard.
/// Only the command's first word is checked, because this runs for every service of a stack.
pub fn is_guard(service: &Stack<'_>) -> bool {
    let first = |(command, _): (Node, &Layer)| command.items().ok()?.into_iter().next();
    service
        .values("command")
        .pop()
        .and_then(first)
        .is_some_and(|word| word.as_text() == Some(Guard::PROGRAM))
}

pub fn as_guard(service: &Stack<'_>) -> Option<(Guard, Origin)> {
    let mut words = Vec::new();
    for key in ["entrypoint", "command"] {
        let (list, layer) = service.values(key).pop()?;
        for word in list.items().ok()? {
            words.push(layer.variables.expand(word.as_text()?, &(&word).into()).ok()?);
        }
    }
    guard::of_command(&words)
}

pub(super) fn joined_service(service: &Stack<'_>) -> Result<Option<String>> {
    let mode = service.last("network_mode")?.map(|mode| mode.value());
    Ok(mode.and_then(|mode| mode.strip_prefix("service:").map(String::from)))
}

/// The guard whose network the service joins, by name.
pub fn guard_of(project: &ComposeProject, service: &Stack<'_>) -> Result<Option<String>> {
    Ok(joined_service(service)?.filter(|owner| is_guard(&project.stack("services", owner))))
}
