//! The details of an item: what a reviewer needs in order to judge it, the most pressing first.

use std::collections::BTreeMap;

use super::cells::{allowing, look, mark};
use super::life;
use super::sheet::{BREAKS, PRECEDENT, Sheet, WHO, WHY};
use crate::baseline::Setting;
use crate::derive::phrases::{count, list, short_list};
use crate::derive::{Conflict, Item, ItemId, Note, SIGN_OFF_MEANING};
use crate::review::{Difference, Event, Status, VerdictKind};
use crate::tui::form::storage_meaning;
use crate::tui::keys::{self, Action};
use crate::tui::rows::{Model, is_forbidden_today, setting_of};
use crate::tui::sign_off::briefing;
use crate::tui::text::{cut, width};
use crate::tui::theme::Role;
use crate::workspace::UNSEEN;

pub fn sheet(position: usize, model: Model<'_>, is_expanded: bool) -> Sheet {
    let Some((item, status)) = model.workspace.item_at(position) else { return Sheet::default() };
    let mut sheet = Sheet::new(item.id.to_string());
    let (mark, role) = look(status, model.workspace.attention(position));
    let stances = stances(item, status, model);
    let is_new = model.workspace.assessment().standings.get(position).is_some_and(|one| one.is_new);
    // A bare "pending" says nothing that the row does not.
    if status != Status::Pending || is_new || !stances.is_empty() {
        let standing = format!("{mark} {}{stances}", model.status_word(position));
        sheet.add_as("Status", if role == Role::Pending { Role::Text } else { role }, standing);
    }
    add_sides(&mut sheet, item, model, is_expanded);
    sheet.hold_a_place(PRECEDENT);
    if let Some(conflict @ Conflict::Threat(_)) = &item.conflict {
        sheet.add_as("Withheld", Role::Widened, conflict.to_string());
    }
    if item.is_unseen() && status != Status::Rejected {
        let pruning = model.workspace.prunable();
        let text = if pruning.kept.iter().any(|kept| kept.id == item.id) {
            format!("{UNSEEN}, but {}", pruning.why)
        } else {
            format!("{UNSEEN}; {} drops all such grants", keys::name(Action::Prune))
        };
        sheet.add_as("Unseen", Role::Warning, text);
    }
    let is_left_out = !status.is_granted();
    if item.id != ItemId::SignOff {
        sheet.add_as(WHY, Role::Heading, &item.reason);
        if !matches!(item.id, ItemId::Gap(_)) {
            add_baseline(&mut sheet, item, model);
        }
        // The title and the row may have lost a long name's middle.
        match (item.path(), item.host()) {
            (Some((path, grant)), _) => sheet.add(
                "Proposed",
                format!("{path}, as {}: it {}", grant.storage, storage_meaning(grant.storage)),
            ),
            (_, Some((host, _))) => sheet.add("Proposed", host.to_string()),
            _ => {}
        }
    }
    if is_left_out && item.id.is_grant() {
        sheet.add_if_let_through(model, &item.id);
    }
    if is_left_out {
        sheet.add_as(BREAKS, Role::Rejected, format!("without it, {}", model.consequence(item)));
    }
    add_other_rejects(&mut sheet, item, model);
    if item.id == ItemId::SignOff {
        add_policy(&mut sheet, item, model);
        sheet.paragraphs.extend(briefing(vec![(String::new(), model.briefing())]));
        add_sign_off(&mut sheet, model);
    } else {
        if status.is_open() {
            add_policy(&mut sheet, item, model);
            add_difference(&mut sheet, item, model, is_expanded);
        }
        sheet.hold_a_place(WHO);
        add_case(&mut sheet, item, model, is_left_out);
    }
    add_thread(&mut sheet, model.workspace.review().thread(&item.id.to_string()));
    sheet
}

/// The thread is at the end, where a small screen hides it. So each reviewer's reason that still stands,
/// or else their last note, comes early, and briefly enough to leave room for the other side.
fn add_sides(sheet: &mut Sheet, item: &Item, model: Model<'_>, is_expanded: bool) {
    const MOST_CELLS: usize = 120;
    let (assessment, review) = (model.workspace.assessment(), model.workspace.review());
    let stances = assessment.stances(item, review);
    let notes = review
        .thread(&item.id.to_string())
        .iter()
        .filter(|event| event.verdict_kind() == Some(VerdictKind::Note));
    let mut words = BTreeMap::new();
    words.extend(notes.map(|note| (&note.author, note)));
    words.extend(
        stances
            .iter()
            .filter(|stance| stance.note.is_some())
            .map(|stance| (&stance.author, *stance)),
    );
    let mut sides = Vec::from_iter(words.into_values().map(|word| {
        let stance = stances.iter().find(|stance| stance.author == word.author);
        let sign = stance.map_or("·", |stance| {
            mark(if stance.rejects() { Status::Rejected } else { Status::Accepted })
        });
        let text = format!(
            "{sign} {}: {}",
            word.reviewer,
            word.note.as_deref().unwrap_or_default().replace('\n', " ")
        );
        (
            !stance.is_some_and(|stance| stance.rejects()),
            if is_expanded { text } else { cut(&text, MOST_CELLS) },
        )
    }));
    sides.sort_by_key(|(is_no_objection, _)| *is_no_objection);
    sides.into_iter().for_each(|(_, text)| sheet.add_as("Says", Role::Heading, text));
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
    let is_vote = |stance: &&&Event| stance.verdict_kind() == Some(VerdictKind::Overrule);
    let (votes, quorum) =
        (stances.iter().filter(is_vote).count(), workspace.assessment().approvals);
    let each = short_list(stances.iter().map(|stance| match is_vote(&stance) {
        true => format!("{} votes to overrule ({votes} of {quorum})", stance.reviewer),
        false => format!("{} {}", stance.reviewer, stance.describe()),
    }));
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
    for alarm in &item.alarms {
        sheet.add(
            "Alarm",
            format!(
                "{}: an attacker could {}. {}",
                alarm.rule.id, alarm.rule.gain, alarm.rule.honest
            ),
        );
    }
    life::add_sets(sheet, item);
    if let Some(doubt) = &item.doubt {
        sheet.add("Assumed", format!("this would settle it: {doubt}"));
    }
    match item.attacker_gain.as_str() {
        _ if matches!(item.id, ItemId::Alarm(_) | ItemId::Behavior(_)) => {}
        "" => sheet.add("Risk", item.risk.to_string()),
        gain => sheet.add("Risk", format!("{}: an attacker could {gain}", item.risk)),
    }
    item.cautions.iter().for_each(|caution| sheet.add("Caution", caution));
    sheet.add("Avoid", &item.avoid);
    if !is_left_out {
        sheet.add(BREAKS, format!("if rejected, {}", model.consequence(item)));
    }
    if let Some((_, grant)) = item.host().filter(|(to, _)| to.host.single_address().is_none()) {
        sheet.add("Address", short_list(&grant.addresses));
    }
    sheet.add_seen(&item.seen.citations, item.seen.count);
    sheet.add("Basis", item.basis.to_string());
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

pub fn add_sign_off(sheet: &mut Sheet, model: Model<'_>) {
    let (proposal, assessment) = (model.workspace.proposal(), model.workspace.assessment());
    let waiting = assessment
        .blockers(proposal)
        .map(|(other, _)| &other.id)
        .filter(|id| **id != ItemId::SignOff);
    sheet.add("Waits", short_list(waiting.map(Label)));
    add_progress(sheet, model);
    let gaps = list(model.overview.gaps());
    if !gaps.is_empty() {
        sheet.add_as(
            "Not enforced",
            Role::Danger,
            format!("{} does not enforce {gaps} in full", proposal.target),
        );
    }
    sheet.add("Unjudged", list(proposal.baseline.settings.not_judged()));
    life::add_coverage(sheet, model);
    add_residual_risk(sheet, model);
    let rejected = assessment
        .statuses(proposal)
        .filter(|(other, status)| *status == Status::Rejected && other.id != ItemId::SignOff);
    sheet.add_as(
        "Rejected",
        Role::Rejected,
        short_list(rejected.map(|(other, _)| Label(&other.id))),
    );
    sheet.add("Gone", short_list(&assessment.gone));
    let is_read = |note: &&Note| !model.briefing().notes.contains(&note.to_string());
    model
        .notes()
        .filter(is_read)
        .for_each(|note| sheet.add_as("Read", Role::Muted, note.to_string()));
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

fn add_policy(sheet: &mut Sheet, item: &Item, model: Model<'_>) {
    for (grant, why) in
        model.workspace.assessment().weigh(item, model.workspace.review()).discounted
    {
        sheet.add_as("Policy", Role::Warning, why.tell(grant));
    }
}

fn add_difference(sheet: &mut Sheet, item: &Item, model: Model<'_>, is_expanded: bool) {
    let workspace = model.workspace;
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
