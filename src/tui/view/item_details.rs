//! The details of an item: what a reviewer needs in order to judge it, the most pressing first.

use super::cells::{allowing, mark};
use super::life;
use super::sheet::{BREAKS, Sheet, WHY};
use crate::baseline::Setting;
use crate::derive::phrases::{count, list, short_list};
use crate::derive::{Conflict, Item, ItemId, SIGN_OFF_MEANING};
use crate::review::{Difference, Event, Status};
use crate::tui::form::storage_meaning;
use crate::tui::keys::{self, Action};
use crate::tui::rows::{Model, is_forbidden_today, setting_of};
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;

pub fn sheet(position: usize, model: Model<'_>, is_expanded: bool) -> Sheet {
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
    if is_left_out && item.id.axis().is_some() && !matches!(item.id, ItemId::Gap(_)) {
        sheet.add_if_let_through(model, &item.id);
    }
    if is_left_out {
        sheet.add_as(BREAKS, Role::Rejected, format!("without it, {}", model.consequence(item)));
    }
    add_other_rejects(&mut sheet, item, model);
    if status.is_open() {
        add_difference(&mut sheet, item, model, is_expanded);
    }
    let thread = model.workspace.review().thread(&item.id.to_string());
    if let Some(latest) = thread.iter().rfind(|event| event.note.is_some()) {
        add_latest_note(&mut sheet, latest);
    }
    if item.id == ItemId::SignOff {
        add_sign_off(&mut sheet, item, model);
    } else {
        add_case(&mut sheet, item, model, is_left_out);
    }
    if !is_forbidden_today(item) && !matches!(item.id, ItemId::Gap(_)) {
        add_baseline(&mut sheet, item, model);
    }
    add_thread(&mut sheet, thread);
    sheet
}

/// Those that the status does not tell of: overruled, or given to an item that this one replaced.
fn add_other_rejects(sheet: &mut Sheet, item: &Item, model: Model<'_>) {
    let stances = model.workspace.assessment().weigh(item, model.workspace.review());
    let inherited = stances.rejects.iter().filter(|reject| reject.item != item.id.to_string());
    let labelled = (inherited.map(|reject| ("Rejected", reject)))
        .chain(stances.overruled.iter().map(|reject| ("Overruled", reject)));
    for (label, Event { reviewer, item, note, .. }) in labelled {
        let note = note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        sheet.add_as(label, Role::Rejected, format!("{reviewer} rejected {item}{note}"));
    }
}

/// Who has said what, and who is still needed.
fn stances(item: &Item, status: Status, model: Model<'_>) -> String {
    let workspace = model.workspace;
    let stances = workspace.assessment().stances(item, workspace.review());
    let names = short_list(stances.iter().map(|stance| match stance.until() {
        Some(day) => format!("{} until {day}", stance.reviewer),
        None => stance.reviewer.clone(),
    }));
    let each = short_list(
        stances.iter().map(|stance| format!("{} {}", stance.reviewer, stance.describe())),
    );
    match (status, workspace.assessment().approvals) {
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

fn add_case(sheet: &mut Sheet, item: &Item, model: Model<'_>, is_left_out: bool) {
    sheet.add(WHY, &item.reason);
    life::add_sets(sheet, item);
    sheet.add_seen(&item.seen.citations, item.seen.count);
    if let Some(doubt) = &item.doubt {
        sheet.add_as("Assumed", Role::Pending, format!("this would settle it: {doubt}"));
    }
    match item.attacker_gain.as_str() {
        "" => sheet.add("Risk", item.risk.to_string()),
        gain => sheet.add("Risk", format!("{}: an attacker could {gain}", item.risk)),
    }
    item.cautions.iter().for_each(|caution| sheet.add_as("Caution", Role::Pending, caution));
    sheet.add("Avoid", &item.avoid);
    if !is_left_out {
        sheet.add(BREAKS, format!("if rejected, {}", model.consequence(item)));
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
    add_progress(sheet, model);
    let gaps = list(model.overview.gaps());
    if !gaps.is_empty() {
        sheet.add_as(
            "Gaps",
            Role::Danger,
            format!("{} does not enforce {gaps} in full", proposal.target),
        );
    }
    sheet.add_as("Unjudged", Role::Pending, list(proposal.baseline.settings.not_judged()));
    life::add_coverage(sheet, model);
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
    sheet.add("Means", SIGN_OFF_MEANING);
}

/// How far each reviewer has come, where it takes more than one.
pub fn add_progress(sheet: &mut Sheet, model: Model<'_>) {
    let (workspace, total) = (model.workspace, model.overview.whole.total);
    if workspace.assessment().approvals > 1 {
        let each = workspace.judged_by_each().into_iter();
        sheet.add("Judged", short_list(each.map(|(name, size)| format!("{name} {size}/{total}"))));
    }
}

/// Makes the label only of the few ids that a short list shows.
pub struct Label<'a>(pub &'a ItemId);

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

fn add_difference(sheet: &mut Sheet, item: &Item, model: Model<'_>, is_expanded: bool) {
    let workspace = model.workspace;
    for (grant, why) in workspace.assessment().weigh(item, workspace.review()).discounted {
        sheet.add_as("Policy", Role::Pending, why.tell(grant));
    }
    let Some(difference) = workspace.assessment().difference(item, workspace.review()) else {
        return;
    };
    let Difference { changed, added, removed } = difference;
    let [added, removed] =
        [added, removed].map(|things| things.into_iter().map(|thing| thing.words).collect());
    for (sign, role, texts) in
        [("", Role::Warning, changed), ("+ ", Role::Added, added), ("- ", Role::Removed, removed)]
    {
        folded(&texts, is_expanded)
            .for_each(|text| sheet.add_as("Changed", role, format!("{sign}{text}")));
    }
}

/// A few get a line each. Many share one, which only the expanded details show whole.
fn folded(texts: &[String], is_expanded: bool) -> impl Iterator<Item = String> {
    const MOST_LINES: usize = 2;
    const CELLS: usize = 100;
    let mut used = 0;
    let fitting = texts.iter().take_while(|text| {
        used += width(text) + 2;
        is_expanded || used <= CELLS
    });
    let (shown, open) = (fitting.count().max(1), keys::name(Action::Open));
    match texts.len() {
        size if size <= MOST_LINES => texts.to_vec(),
        size if size == shown => vec![texts.join(", ")],
        size => vec![format!(
            "{} and {} more ({open} lists all)",
            texts[..shown].join(", "),
            size - shown
        )],
    }
    .into_iter()
}

/// The thread is at the end, where a small screen hides it, so its last word is shown early.
fn add_latest_note(sheet: &mut Sheet, event: &Event) {
    const MOST_CELLS: usize = 130;
    let note = event.note.as_deref().unwrap_or_default().replace('\n', " ");
    sheet.add_as("Note", Role::Heading, cut(&format!("{}: {note}", event.reviewer), MOST_CELLS));
}

pub fn add_thread(sheet: &mut Sheet, thread: &[Event]) {
    for event in thread {
        // Verifying a signature is too slow while drawing, so that is left to `check`.
        let signed = if event.signature.is_some() { " · with a signature" } else { "" };
        let (did, time) = (event.describe(), event.time());
        sheet.add("Thread", format!("{} {did} · {time}{signed}", event.reviewer));
        let lines = event.note.iter().flat_map(|note| note.lines());
        lines.for_each(|line| sheet.add_as("Thread", Role::Heading, format!("  {line}")));
    }
}
