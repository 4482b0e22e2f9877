//! The detail pane: all that there is to say of the selected row.

use ratatui::layout::Rect;
use strum::IntoEnumIterator;

use super::cells::{NOT_ENFORCED, allowing, is_covered_in_part, rest_in_words};
use super::pane::{Canvas, last_row, padded, split_columns};
use super::sheet::Sheet;
use super::{behavior, item_details, life, queue};
use crate::baseline::Setting;
use crate::catalog::{Family, Syscall};
use crate::derive::enforcement::Level;
use crate::derive::phrases::{count, list};
use crate::derive::{ItemId, describe_arguments};
use crate::posture::{Axis, Host};
use crate::project::Project;
use crate::tui::app::{App, Place, Screen};
use crate::tui::keys::Action;
use crate::tui::rows::{Model, Row, setting_of};
use crate::tui::tab::View;
use crate::tui::text::{Paragraph, capitalised};
use crate::tui::theme::Role;

const LEAST_WIDTH_FOR_WHO: u16 = 88;
const ROOM_FOR_SCROLL_KEYS: u16 = 14;

pub fn draw(canvas: &mut Canvas<'_>, frame: Rect, app: &mut App, project: &Project) {
    let Some(model) = project.get(app.current).map(|workspace| app.model(workspace)) else {
        return;
    };
    let is_expanded = matches!(app.screen, Screen::Details);
    let mut sheet = match app
        .entry()
        .filter(|entry| entry.is_fold || entry.id() == &ItemId::SignOff && entry.items.len() > 1)
    {
        Some(entry) => queue::sheet_of_many(entry, app, project),
        None => app.row().map(|row| sheet(row, model, is_expanded)).unwrap_or_default(),
    };
    let mut offers = app.row().map(|row| offers(row, model)).unwrap_or_default();
    queue::add_sharing(&mut sheet, app, project);
    queue::add_precedent(&mut sheet, app, project);
    if app.place == Place::Queue {
        if app.entry().is_some_and(|entry| entry.workloads().len() > 1) {
            offers.retain(|(action, _)| !matches!(action, Action::Amend | Action::SwitchStorage));
        }
        offers.extend(app.row().map(|_| (Action::OpenWorkload, "open")));
        offers.extend(app.is_on_the_fold().then_some((Action::Open, "fold/unfold")));
    }

    let causes = queue::causes(app, project);
    let has_room_beside = frame.width >= LEAST_WIDTH_FOR_WHO && !causes.is_empty();
    behavior::add_who(&mut sheet, if has_room_beside { &[] } else { &causes });
    let mut inside = canvas.frame(frame, "");
    let mut own = frame;
    if has_room_beside {
        let (left, right) = split_columns(frame, frame.width - (frame.width * 2 / 5).min(56));
        canvas.divider(frame, right.x);
        canvas.title(padded(right), "Who");
        let mut text = behavior::who(&causes);
        if causes.iter().all(|(workload, _)| workload.is_empty()) {
            text.extend([Paragraph::default(), Paragraph::new(Role::Heading, "All its programs")]);
            text.extend(behavior::tree(model).take(frame.height.into()));
        }
        let beside = split_columns(inside, left.width).1;
        canvas.paragraphs(padded(beside), &text, &mut Default::default());
        (inside, own) =
            (split_columns(inside, left.width - 1).0, Rect { width: left.width + 1, ..left });
    }
    canvas.title(padded(own), &sheet.title);
    canvas.scrolling(own, inside, &sheet.paragraphs, &mut app.scroll);
    // The keys that scroll share this edge.
    let mut edge = padded(last_row(own));
    edge.width = edge.width.saturating_sub(ROOM_FOR_SCROLL_KEYS);
    while canvas.hints(offers.clone()).iter().map(|span| span.width()).sum::<usize>()
        > edge.width.into()
    {
        offers.pop();
    }
    canvas.line(edge, canvas.hints(offers));
}

/// The keys that only some rows have.
fn offers(row: &Row, model: Model<'_>) -> Vec<(Action, &'static str)> {
    let mut offers = Vec::new();
    let has_evidence = !model.citations(row).is_empty() || !model.causes(row).is_empty();
    offers.extend(has_evidence.then_some((Action::ShowEvidence, "evidence")));
    match (row, model.item(row).map(|(item, _)| &item.id)) {
        (_, Some(ItemId::Path(_))) => {
            offers.extend([(Action::Amend, "narrow"), (Action::SwitchStorage, "scratch/data")]);
        }
        (_, Some(ItemId::Host(host))) if matches!(host.host, Host::Network(_)) => {
            offers.push((Action::Amend, "name it"));
        }
        (Row::Set(name), _) if model.set(name).is_some_and(|set| set.dropped.is_some()) => {
            offers.push((Action::AddGrant, "restore"));
        }
        (Row::Set(_), _) => offers.push((Action::DropSet, "drop this set")),
        (Row::Unneeded(_) | Row::Rest(_), _) => offers.push((Action::AddGrant, "add a grant")),
        _ => {}
    }
    offers.push(match row {
        Row::Family(_) => (Action::Open, "fold/unfold"),
        Row::Overview(_) => (Action::Open, "go there"),
        _ => (Action::Open, "expand"),
    });
    offers
}

fn sheet(row: &Row, model: Model<'_>, is_expanded: bool) -> Sheet {
    match row {
        Row::Item(position) => item_details::sheet(*position, model, is_expanded),
        Row::Set(name) => model.set(name).map(life::set_sheet).unwrap_or_default(),
        Row::Folder(position) => {
            model.folder(*position).map(life::folder_sheet).unwrap_or_default()
        }
        Row::Phase(position) => model.phase(*position).map(life::phase_sheet).unwrap_or_default(),
        Row::Process(position) => {
            model.process(*position).map(|one| behavior::sheet(one, model)).unwrap_or_default()
        }
        Row::Target => of_target(model),
        Row::Family(family) => of_family(*family, model),
        Row::Call(call) => of_call(*call, model),
        Row::Unneeded(id) => of_unneeded(id, model),
        Row::Rest(axis) => of_rest(*axis, model),
        Row::NoNewPrivileges => of_no_new_privileges(model),
        Row::Overview(axis) => of_axis(*axis, model),
        Row::Risk => {
            let mut sheet = Sheet::new("Residual risk");
            item_details::add_residual_risk(&mut sheet, model);
            sheet
        }
        Row::Inputs => of_inputs(model),
        Row::Gone(_) | Row::Conflict(_) | Row::Note(_) => of_remark(row, model),
    }
}

fn of_family(family: Family, model: Model<'_>) -> Sheet {
    let mut sheet = Sheet::new(format!("The {family} family"));
    let (granted, dropped): (Vec<_>, Vec<_>) = model
        .calls_in(family)
        .into_iter()
        .partition(|call| model.overview.granted_calls.contains(call));
    granted.iter().for_each(|call| sheet.add(call.name(), call.meaning()));
    sheet.add_as("Dropped", Role::Dropped, list(&dropped));
    if dropped.iter().any(|call| !model.overview.blocks(&ItemId::Call(*call))) {
        sheet.add_shortfalls(model, Axis::Seccomp);
    }
    sheet.add_today(model, &Setting::Axis(Axis::Seccomp), "allowed");
    sheet
}

fn of_call(call: Syscall, model: Model<'_>) -> Sheet {
    let mut sheet = Sheet::new(call.name());
    sheet.add("Does", call.meaning());
    match model.grant_of(call) {
        Some((item, grant)) => {
            sheet.add("Why", format!("{}: {}", grant.basis, grant.reason));
            sheet.add("Limits", describe_arguments(call, &grant.arguments).unwrap_or_default());
            sheet.add_seen(&grant.seen.citations, grant.seen.count);
            sheet.add("Judged", format!("as the item {}", item.id));
        }
        None => sheet.add_as("Dropped", Role::Dropped, "nothing shows that the workload needs it"),
    }
    if !model.overview.granted_calls.contains(&call) {
        sheet.add_if_let_through(model, &ItemId::Call(call));
    }
    let allowed = model.workspace.proposal().baseline.posture.seccomp.allowed(call);
    let stance = match describe_arguments(call, &allowed) {
        _ if allowed.is_empty() => "forbidden".into(),
        Some(limits) => format!("allowed for {limits}"),
        None => "allowed".into(),
    };
    sheet.add_today(model, &Setting::Call(call), &stance);
    sheet
}

fn of_unneeded(id: &ItemId, model: Model<'_>) -> Sheet {
    let mut sheet = Sheet::new(id.label());
    if is_covered_in_part(id, model) {
        sheet.add_as(
            "Narrowed",
            Role::Dropped,
            format!("only the listed parts of {} are granted", id.label()),
        );
    } else {
        sheet.add_as(
            "Dropped",
            Role::Dropped,
            format!("nothing shows that the workload needs {}", id.label()),
        );
    }
    sheet.add_if_let_through(model, id);
    if let ItemId::Capability(capability) = id
        && model.overview.blocks(id)
    {
        sheet.add(
            "Gain",
            format!("an attacker can no longer use it to {}", capability.attacker_gain()),
        );
    }
    if let Some(setting) = setting_of(id) {
        sheet.add_today(model, &setting, allowing(id.axis()));
    }
    sheet
}

fn of_rest(axis: Axis, model: Model<'_>) -> Sheet {
    let proposal = model.workspace.proposal();
    let (name, closed) = rest_in_words(axis);
    let state = |is_open| if is_open { allowing(Some(axis)) } else { closed };
    let is_left_open = model.overview.extents(axis, model.workspace)[1].size.is_none();
    let mut sheet = Sheet::new(capitalised(name));
    let proposed = match model.overview.blocks_the_rest(axis) {
        Level::Full => format!("whatever is not granted above is {}", state(is_left_open)),
        _ => format!("only what is above is granted, but {} lets more through", proposal.target),
    };
    sheet.add("Proposed", proposed);
    sheet.add_shortfalls(model, axis);
    sheet.add_today(model, &Setting::Axis(axis), state(model.baseline_allows_the_rest(axis)));
    if axis == Axis::Filesystem {
        for path in &proposal.baseline.posture.filesystem.readonly_paths {
            sheet.add_today(model, &Setting::Path(path.clone()), &format!("{path} is read-only"));
        }
    }
    add_notes(&mut sheet, axis, model);
    sheet
}

fn of_no_new_privileges(model: Model<'_>) -> Sheet {
    let mut sheet = Sheet::new("No new privileges");
    sheet.add(
        "Proposed",
        "set: running a setuid program or one with file capabilities gains nothing",
    );
    sheet.add_if_let_through(model, &ItemId::NewPrivileges);
    let is_set = model.workspace.proposal().baseline.no_new_privileges;
    sheet.add_today(model, &Setting::NoNewPrivileges, if is_set { "set" } else { "not set" });
    sheet
}

fn of_axis(axis: Axis, model: Model<'_>) -> Sheet {
    let view = View::Axis(axis);
    let [today, proposed] = model.overview.extents(axis, model.workspace);
    let tally = model.overview.tally(view);
    let mut sheet = Sheet::new(view.title());
    sheet.add_today(model, &Setting::Axis(axis), &today.words);
    sheet.add("Proposed", proposed.words);
    sheet.add_shortfalls(model, axis);
    sheet.add("Review", format!("{} of {} settled", tally.settled(), count(tally.total, "item")));
    sheet.add("Bar", "█ is what the profile keeps of the baseline, ░ what it cuts");
    add_notes(&mut sheet, axis, model);
    sheet
}

fn of_target(model: Model<'_>) -> Sheet {
    let mut sheet = Sheet::new(format!("What {} enforces", model.workspace.proposal().target));
    for axis in Axis::iter() {
        let (role, words) = match model.overview.level(axis) {
            Level::Full => (Role::Good, "enforced in full"),
            Level::Partial => (Role::Warning, "enforced in part"),
            Level::None => (Role::Danger, NOT_ENFORCED),
        };
        sheet.add_as(View::Axis(axis).title(), role, words);
        sheet.add_shortfalls(model, axis);
    }
    sheet
}

fn add_notes(sheet: &mut Sheet, axis: Axis, model: Model<'_>) {
    let notes = model.notes().filter(|note| note.axis == Some(axis));
    notes.for_each(|note| sheet.add("Note", note.to_string()));
}

pub fn of_inputs(model: Model<'_>) -> Sheet {
    let proposal = model.workspace.proposal();
    let mut sheet = Sheet::new("Inputs");
    let reference = proposal.workload.reference.as_ref();
    sheet.add("Workload", reference.map_or("not named".into(), ToString::to_string));
    let class = proposal.workload.class.map_or("no class".into(), |class| class.to_string());
    sheet.add("Workload", format!("{class}, on {}", proposal.arch));
    sheet.add("Baseline", proposal.baseline.understood.as_deref().unwrap_or("none given"));
    if let Some(threat) = &proposal.threat {
        sheet.add("Threat", format!("\"{}\"", threat.text));
        sheet.add("Read as", threat.understood.join("; "));
    }
    for source in &proposal.sources {
        sheet.add("Evidence", format!("{}: {}, {} lines", source.name, source.kind, source.lines));
    }
    if proposal.sources.is_empty() {
        sheet.add("Evidence", "none given");
    }
    sheet
}

fn of_remark(row: &Row, model: Model<'_>) -> Sheet {
    let text = model.remark(row).unwrap_or_default();
    let title = match row {
        Row::Gone(_) => "Gone",
        Row::Conflict(_) => "Conflict",
        _ => "Note",
    };
    let mut sheet = Sheet::new(format!("{title}: to know, not to judge"));
    sheet.add(title, &text);
    if let Row::Gone(_) = row {
        sheet.add(title, "It was judged before, and is no longer proposed or granted.");
        item_details::add_thread(&mut sheet, model.workspace.review().thread(&text));
    }
    let citations = model.citations(row);
    sheet.add_seen(citations, citations.len() as u64);
    sheet
}
