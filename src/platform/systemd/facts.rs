//! A unit's settings that a sign-off covers.

use crate::baseline::{PlatformFacts, Service};

pub fn of(service: &Service) -> PlatformFacts {
    let mut facts = PlatformFacts::default();
    // The others are among the declared commands.
    let unconfined =
        service.commands.iter().filter(|command| !command.is_confined && !command.is_repeated);
    facts.set("unconfined commands", unconfined.filter_map(|command| command.words.first()));
    facts.set("later drop-ins", service.later_drop_ins.keys());
    facts
}
