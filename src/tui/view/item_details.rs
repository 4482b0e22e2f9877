//! The details of an item: what a reviewer needs in order to judge it, the most pressing first.

use super::cells::{allowing, mark};
use super::details::Sheet;
use crate::baseline::Setting;
use crate::derive::phrases::{count, short_list};
use crate::derive::{Conflict, Item, ItemId};
use crate::review::{Event, Status};
use crate::tui::form::storage_meaning;
use crate::tui::rows::{Model, is_forbidden_today, setting_of};
use crate::tui::text::cut;
use crate::tui::theme::Role;

pub fn sheet(position: usize, model: Model<'_>) -> Sheet {
    let Some((item, status)) = model.workspace.item_at(position) else { return Sheet::default() };
    let mut sheet = Sheet::new(item.id.to_string());
    let standing =
        format!("{} {}{}", mark(status), model.status_word(position), stances(item, status, model));
    // The title and the row may have lost a long name's middle.
    let name = if item.path().is_some() || item.host().is_some() {
        item.id.label()
    } else {
        String::new()
    };
    sheet.add(
        "Grant",
        match item.path() {
            Some((_, grant)) => {
                format!("{name}, as {}: it {}", grant.storage, storage_meaning(grant.storage))
            }
            None => name,
        },
    );
    sheet.add_as("Status", status.into(), standing);
    match &item.conflict {
        Some(Conflict::Baseline(_)) => add_baseline(&mut sheet, item, model),
        Some(conflict) => sheet.add_as("Status", Role::Widened, conflict.to_string()),
        None => {}
    }
    let is_left_out = !status.is_granted();
    if is_left_out {
        sheet.add_as("Breaks", Role::Rejected, format!("without it, {}", item.breaks));
    }
    if status.is_open() {
        add_difference(&mut sheet, item, model);
    }
    let thread = model.workspace.review().thread(&item.id.to_string());
    if let Some(latest) = thread.iter().rfind(|event| event.note.is_some()) {
        add_latest_note(&mut sheet, latest);
    }
    if item.id == ItemId::SignOff {
        add_sign_off(&mut sheet, item, model);
    } else {
        add_case(&mut sheet, item, is_left_out);
    }
    if !is_forbidden_today(item) {
        add_baseline(&mut sheet, item, model);
    }
    add_thread(&mut sheet, thread);
    sheet
}

/// Who has said what, and who is still needed.
fn stances(item: &Item, status: Status, model: Model<'_>) -> String {
    let workspace = model.workspace;
    let stances = workspace.assessment().stances(item, workspace.review());
    let names = short_list(stances.iter().map(|stance| &stance.reviewer));
    let each = short_list(
        stances.iter().map(|stance| format!("{} {}", stance.reviewer, stance.describe())),
    );
    match (status, workspace.proposal().approvals) {
        (Status::Disputed, _) => format!(": {each}"),
        _ if !status.is_open() => format!(" by {names}"),
        (_, 1) => String::new(),
        (Status::Withheld, approvals) if stances.is_empty() => {
            format!(": relaxing it takes {}", count(approvals, "reviewer"))
        }
        (_, approvals) if stances.is_empty() => format!(": needs {}", count(approvals, "reviewer")),
        (_, approvals) => format!(": {each}; {} of {approvals} approvals", stances.len()),
    }
}

fn add_case(sheet: &mut Sheet, item: &Item, is_left_out: bool) {
    sheet.add("Why", &item.reason);
    sheet.add_seen(&item.seen.citations, item.seen.count);
    if let Some(doubt) = &item.doubt {
        sheet.add_as("Assumed", Role::Pending, format!("this would settle it: {doubt}"));
    }
    sheet.add("Risk", format!("{}: an attacker could {}", item.risk, item.attacker_gain));
    item.cautions.iter().for_each(|caution| sheet.add_as("Caution", Role::Pending, caution));
    sheet.add("Avoid", &item.avoid);
    if !is_left_out {
        sheet.add("Breaks", format!("if rejected, {}", item.breaks));
    }
    if let Some((_, grant)) = item.host().filter(|(to, _)| to.host.single_address().is_none()) {
        sheet.add("Address", short_list(&grant.addresses));
    }
}

fn add_baseline(sheet: &mut Sheet, item: &Item, model: Model<'_>) {
    let mount = item.path().and_then(|(_, grant)| grant.mount.as_ref());
    let setting =
        mount.map(|mount| Setting::Path(mount.target.clone())).or_else(|| setting_of(&item.id));
    let stance =
        if is_forbidden_today(item) { "the baseline forbids it" } else { allowing(item.id.axis()) };
    if let Some(setting) = setting {
        sheet.add_today(model, &setting, stance);
    }
}

fn add_sign_off(sheet: &mut Sheet, item: &Item, model: Model<'_>) {
    let (proposal, assessment) = (model.workspace.proposal(), model.workspace.assessment());
    let waiting =
        assessment.blockers(proposal).map(|(other, _)| &other.id).filter(|id| **id != item.id);
    sheet.add_as("Waits", Role::Pending, short_list(waiting.map(Label)));
    add_residual_risk(sheet, model);
    let rejected = assessment
        .statuses(proposal)
        .filter(|(other, status)| *status == Status::Rejected && other.id != item.id);
    sheet.add_as(
        "Rejected",
        Role::Rejected,
        short_list(rejected.map(|(other, _)| Label(&other.id))),
    );
    let remarks = [
        (model.findings().count(), "finding"),
        (proposal.conflicts.len(), "conflict"),
        (assessment.gone.len(), "gone item"),
    ];
    let remarks =
        remarks.into_iter().filter(|(size, _)| *size > 0).map(|(size, noun)| count(size, noun));
    sheet.add("Below", short_list(remarks));
    sheet.add("Means", &item.reason);
}

/// Makes the label only of the few ids that a short list shows.
struct Label<'a>(&'a ItemId);

impl std::fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.label())
    }
}

pub fn add_residual_risk(sheet: &mut Sheet, model: Model<'_>) {
    let risk = &model.workspace.assessment().risk;
    sheet.add_as("Risk", risk.level.into(), risk.level.to_string().to_uppercase());
    sheet.add("Risk", &risk.reason);
}

fn add_difference(sheet: &mut Sheet, item: &Item, model: Model<'_>) {
    let workspace = model.workspace;
    let Some(difference) = workspace.assessment().difference(item, workspace.review()) else {
        return;
    };
    for (sign, role, facts) in
        [("+", Role::Added, difference.added), ("-", Role::Removed, difference.removed)]
    {
        facts.iter().for_each(|fact| {
            sheet.add_as("Changed", role, format!("{sign} {}", with_short_hashes(fact)))
        });
    }
}

/// Enough of each hash to see that it differs.
fn with_short_hashes(fact: &str) -> String {
    let shorten = |word: &str| match word.get(..8) {
        Some(start) if word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            format!("{start}…")
        }
        _ => word.to_string(),
    };
    fact.split(' ').map(shorten).collect::<Vec<_>>().join(" ")
}

/// The thread is at the end, where a small screen hides it, so its last word is shown early.
fn add_latest_note(sheet: &mut Sheet, event: &Event) {
    const MOST_CELLS: usize = 130;
    let note = event.note.as_deref().unwrap_or_default().replace('\n', " ");
    sheet.add_as("Note", Role::Heading, cut(&format!("{}: {note}", event.reviewer), MOST_CELLS));
}

pub fn add_thread(sheet: &mut Sheet, thread: &[Event]) {
    for event in thread {
        sheet.add("Thread", format!("{} {} · {}", event.reviewer, event.describe(), event.time()));
        let lines = event.note.iter().flat_map(|note| note.lines());
        lines.for_each(|line| sheet.add_as("Thread", Role::Heading, format!("  {line}")));
    }
}
