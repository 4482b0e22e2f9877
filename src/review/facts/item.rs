//! An item's facts: the grant, its basis, its cause and its relation to the baseline.

use std::collections::BTreeMap;

use super::{Facts, Kind, sorted};
use crate::catalog::Syscall;
use crate::derive::{Conflict, Item};
use crate::posture::{ArgumentSet, Clause, Test};

pub fn of_item(item: &Item) -> Facts {
    let mut facts = Facts::default();
    facts.add(Kind::Basis, [item.basis]);
    facts.add_set(Kind::Cause, &item.causes);
    facts.add_set(Kind::Acts, &item.rules);
    facts.add(
        Kind::ForbiddenBy,
        item.conflict.as_ref().map(|conflict| match conflict {
            Conflict::Baseline(_) => "baseline",
            Conflict::Threat(_) => "threat_context",
        }),
    );
    let (free, limited): (Vec<_>, Vec<_>) =
        item.judged_calls().partition(|(_, grant)| grant.arguments.is_any());
    facts.add_set(Kind::Calls, free.iter().map(|(call, _)| call.name()));
    for (call, grant) in limited {
        let clauses = sorted(grant.arguments.clauses().iter().map(encode_clause));
        facts.add(Kind::LimitedCall, [call.name().to_string()].into_iter().chain(clauses));
    }
    if let Some((destination, grant)) = item.host() {
        facts.add_set(Kind::Reaches, grant.reach.iter().filter(|reach| *reach != destination));
    }
    if let Some((_, grant)) = item.path() {
        facts.add(Kind::Storage, [grant.storage]);
        facts.add(Kind::LoadedFrom, grant.is_loaded_from.then_some(true));
    }
    facts
}

/// The calls that an item's facts hold, with their arguments.
pub fn calls_in(facts: &Facts) -> BTreeMap<Syscall, ArgumentSet> {
    let free = facts.of_kind(Kind::Calls).flatten().map(|name| (name, None));
    let limited = facts.of_kind(Kind::LimitedCall).filter_map(|values| {
        let (name, clauses) = values.split_first()?;
        Some((name, clauses.iter().map(|clause| decode_clause(clause)).collect()))
    });
    let any = || ArgumentSet::from_iter([Clause::ALWAYS]);
    let calls = free.chain(limited);
    calls
        .filter_map(|(name, limits)| Some((Syscall::named(name)?, limits.unwrap_or_else(any))))
        .collect()
}

/// Each test as `INDEX:OPERATOR:VALUE`, where a mask stands in the operator's place.
pub(super) fn encode_clause(clause: &Clause) -> String {
    let tests = clause.tests().map(|(index, test)| match test {
        Test::Eq(value) => format!("{index}:eq:{value}"),
        Test::Ne(value) => format!("{index}:ne:{value}"),
        Test::Lt(value) => format!("{index}:lt:{value}"),
        Test::Le(value) => format!("{index}:le:{value}"),
        Test::Gt(value) => format!("{index}:gt:{value}"),
        Test::Ge(value) => format!("{index}:ge:{value}"),
        Test::Masked { mask, value } => format!("{index}:{mask}:{value}"),
    });
    tests.collect::<Vec<_>>().join(" ")
}

pub fn decode_clause(text: &str) -> Option<Clause> {
    text.split(' ').try_fold(Clause::ALWAYS, |clause, test| {
        let [index, operator, value] = test.split(':').collect::<Vec<_>>().try_into().ok()?;
        let value = value.parse().ok()?;
        let test = match operator {
            "eq" => Test::Eq(value),
            "ne" => Test::Ne(value),
            "lt" => Test::Lt(value),
            "le" => Test::Le(value),
            "gt" => Test::Gt(value),
            "ge" => Test::Ge(value),
            mask => Test::Masked { mask: mask.parse().ok()?, value },
        };
        Some(clause.with(index.parse().ok()?, test))
    })
}
