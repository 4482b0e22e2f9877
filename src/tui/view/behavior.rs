//! The process tree, and who is behind an item.

use super::cells::{Cell, Cells};
use super::sheet::Sheet;
use crate::derive::phrases::with_id;
use crate::derive::phrases::{count, list};
use crate::derive::{Alarm, Cause, Process};
use crate::tui::rows::Model;
use crate::tui::text::{Paragraph, capitalised};
use crate::tui::theme::Role;

/// The rest are behind the key that shows the evidence.
const MOST_CAUSES: usize = 12;

fn branch(depth: usize, program: &str) -> String {
    let name = if program.is_empty() {
        "(not named)"
    } else {
        program.rsplit('/').next().unwrap_or(program)
    };
    if depth == 0 { name.into() } else { format!("{}└ {name}", "  ".repeat(depth - 1)) }
}

/// Also those that ride on a grant in another view.
fn alarms<'a>(
    process: &'a Process,
    model: Model<'a>,
) -> impl Iterator<Item = (&'a Alarm, &'a Cause)> {
    let all = model.workspace.proposal().items.iter().flat_map(|item| &item.alarms);
    let acts = all.flat_map(|alarm| alarm.acts.iter().map(move |cause| (alarm, cause)));
    acts.filter(|(_, cause)| {
        process.acts.iter().any(|own| (&own.actor, &own.act) == (&cause.actor, &cause.act))
    })
}

pub fn cells(process: &Process, model: Model<'_>) -> Cells {
    let (mark, role) = if alarms(process, model).next().is_some() {
        ("!", Role::Danger)
    } else {
        (" ", Role::Text)
    };
    let cell = Cell::new(branch(process.depth, &process.program), process.users());
    Cells::Across(cell.marked(mark, role).noting(process.summary()))
}

pub fn sheet(process: &Process, model: Model<'_>) -> Sheet {
    let mut sheet = Sheet::new(&process.program);
    for (alarm, cause) in alarms(process, model) {
        let text = format!("it {}: {cause}", alarm.rule.title);
        sheet.add_as("Alarm", Role::Danger, with_id(&text, &alarm.rule.id));
    }
    let parents = process.acts.first().map_or(&[][..], |cause| cause.actor.parents());
    sheet.add("Under", parents.join(" > "));
    sheet.add("As", process.users());
    for (word, subjects) in process.deeds() {
        sheet.add(&capitalised(word), list(subjects));
    }
    sheet
}

/// For the pane beside the details. Each cause comes with its workload's name, if there are several.
pub fn who(causes: &[(String, &Cause)]) -> Vec<Paragraph> {
    let mut text = Vec::new();
    for same in causes[..causes.len().min(MOST_CAUSES)]
        .chunk_by(|(a, one), (b, other)| a == b && one.actor == other.actor)
    {
        let (workload, Cause { actor, .. }) = &same[0];
        text.extend((!text.is_empty()).then(Paragraph::default));
        text.extend(
            (!workload.is_empty()).then(|| Paragraph::new(Role::Muted, format!("in {workload}"))),
        );
        text.extend(
            actor
                .parents()
                .iter()
                .enumerate()
                .map(|(depth, parent)| Paragraph::new(Role::Text, branch(depth, parent))),
        );
        let own = branch(actor.parents().len(), actor.program().unwrap_or_default());
        text.push(Paragraph::new(Role::Heading, format!("{own}{}", actor.terms())));
        text.extend(
            same.iter().map(|(_, cause)| Paragraph::labelled(" ", Role::Text, cause.line())),
        );
    }
    text.extend(more(causes.len()).map(|more| Paragraph::new(Role::Muted, more)));
    text
}

/// For the details themselves, where there is no room beside them.
pub fn add_who(sheet: &mut Sheet, causes: &[(String, &Cause)]) {
    let line = |(workload, cause): &(String, &Cause)| {
        let workload = if workload.is_empty() { String::new() } else { format!("in {workload}, ") };
        format!("{workload}{}: {}", cause.actor, cause.line())
    };
    sheet.replace(
        super::sheet::WHO,
        causes.iter().take(MOST_CAUSES).map(line).chain(more(causes.len())),
    );
}

fn more(causes: usize) -> Option<String> {
    (causes > MOST_CAUSES).then(|| format!("and {}", count(causes - MOST_CAUSES, "more act")))
}

pub fn tree(model: Model<'_>) -> impl Iterator<Item = Paragraph> {
    model.workspace.proposal().processes.iter().flat_map(|process| {
        let deeds = process.clauses();
        let name = Paragraph::new(Role::Text, branch(process.depth, &process.program));
        [name].into_iter().chain(deeds.map(|deed| Paragraph::labelled(" ", Role::Muted, deed)))
    })
}
