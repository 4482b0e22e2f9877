//! The bottom lines: what just happened or what to do next, and the keys.

use ratatui::layout::Rect;

use super::pane::{Canvas, cells, padded, split_columns, split_rows, wrapped};
use crate::derive::ItemId;
use crate::derive::phrases::count;
use crate::project::Project;
use crate::review::Status;
use crate::tui::app::{App, Place, Popup, Screen};
use crate::tui::keys::{self, Action, Context};
use crate::tui::queue::workloads_of;
use crate::tui::rows::Row;
use crate::tui::text::{Paragraph, cut, width};
use crate::tui::theme::Role;
use crate::workspace::guidance::Turn;

const MOST_MESSAGE_ROWS: usize = 4;

/// Gives the area above.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &App, project: &Project) -> Rect {
    let (area, bar) = split_rows(area, area.height.saturating_sub(1));
    draw_keys(canvas, bar, app, project);
    if let Some(Popup::Filter(editor)) = &app.popup {
        let (area, line) = split_rows(area, area.height.saturating_sub(1));
        let (label, field) = split_columns(padded(line), 8);
        canvas.line(label, vec![canvas.span(Role::Key, "Filter:")]);
        super::popup::draw_editor(canvas, field, editor, true);
        return area;
    }
    let columns = padded(area).width;
    let mut rows = wrapped(&messages(app, project), columns, MOST_MESSAGE_ROWS + 1);
    if rows.len() > MOST_MESSAGE_ROWS {
        let rest = rows.split_off(MOST_MESSAGE_ROWS - 1);
        rows.push(Paragraph::new(
            rest[0].role,
            cut(&format!("{} {}…", rest[0].text, rest[1].text), columns.into()),
        ));
    }
    let (area, lines) = split_rows(area, area.height.saturating_sub(cells(rows.len().max(1))));
    canvas.paragraphs(padded(lines), &rows, &mut Default::default());
    area
}

/// Trouble with the review file stays on the screen for as long as it lasts.
fn messages(app: &App, project: &Project) -> Vec<Paragraph> {
    let trouble = match (&app.save_error, &app.read_error) {
        (Some(error), _) => {
            let unsaved = count(project.unsaved(), "change");
            let retry = keys::name(Action::Save);
            Some(format!(
                "NOT SAVED: {unsaved}, kept here; {retry} tries again. {}",
                Paragraph::error(error).text
            ))
        }
        (None, error) => error.as_ref().map(|error| Paragraph::error(error).text),
    };
    let trouble = trouble.map(|text| Paragraph::new(Role::Danger, text));
    let advice = || trouble.is_none().then(|| Paragraph::new(Role::Muted, advice(app, project)));
    let message = app.message.clone().or_else(advice);
    let alert = app.alert.as_ref().map(|alert| Paragraph::new(Role::Danger, &alert.text));
    trouble.into_iter().chain(alert).chain(message).collect()
}

/// The next step, for a reviewer who has not read the manual.
fn advice(app: &App, project: &Project) -> String {
    let [accept, reject, relax, next] =
        [Action::Accept, Action::Reject, Action::Relax, Action::NextOpen].map(keys::name);
    match (app.context(), &app.screen) {
        (Context::Export, _) => return "↑ and ↓ choose the file to look at.".into(),
        (Context::Evidence, _) => {
            return "↑ and ↓ choose the line. Buffers and arguments are left out.".into();
        }
        (Context::SignOff, Screen::SignOff(screen)) => {
            let sign = keys::name_in(Context::SignOff, Action::Confirm).unwrap_or_default();
            return match screen.is_unread {
                true => {
                    format!("There is more to read: {sign} turns the page, and signs at its end.")
                }
                false => format!("{sign} signs the ticked workloads."),
            };
        }
        (Context::Table, _) if app.board.entries.iter().any(|entry| entry.turn == Turn::Yours) => {
            return format!("{next} starts on the queue.");
        }
        (Context::Queue, _)
            if app.entry().is_some_and(|entry| entry.is_fold && entry.turn == Turn::Yours) =>
        {
            return format!("{accept} lists these and accepts them at once. Enter unfolds them.");
        }
        (Context::Table, _) => return app.onward(project),
        (Context::List | Context::Details, _) if matches!(app.row(), Some(Row::Folder(_))) => {
            return format!(
                "Does the workload ever write this? {} adds it.",
                keys::name(Action::AddGrant)
            );
        }
        (Context::List | Context::Details | Context::Queue, _) => {}
        _ => return String::new(),
    }
    let selected = project.get(app.current).zip(app.row().and_then(Row::position));
    let Some(((item, status), turn)) = selected.and_then(|(workspace, at)| {
        Some((workspace.item_at(at)?, workspace.turn(&app.reviewer.key, at)))
    }) else {
        return app.onward(project);
    };
    match (turn, &item.id, workloads_of(&app.addressed()).len()) {
        (Turn::Settled, ..) => app.onward(project),
        (Turn::Disputed, ..) => {
            format!(
                "A reject stands until its author lifts it or a quorum overrules it ({}).",
                keys::name(Action::Overrule)
            )
        }
        (Turn::Others, ..) => format!("This waits for another reviewer. {}", app.onward(project)),
        (Turn::Later, ..) => {
            format!("The sign-off waits for other items; {next} goes to the next.")
        }
        _ if status == Status::Rejected => {
            format!("Another reviewer rejects this: {reject} agrees, {accept} disputes it.")
        }
        _ if status == Status::Withheld => {
            format!(
                "Needed but forbidden: {reject} leaves it out, {relax} grants it with a reason."
            )
        }
        (_, ItemId::SignOff, _) => {
            format!("All else is settled: {accept} opens the sign-off.")
        }
        _ if !item.alarms.is_empty() => format!(
            "Is this what the workload is for? {accept} and {reject} each ask for your reason."
        ),
        (_, ItemId::Behavior(_), _) => {
            format!("Is this what you expect of it? {accept} says so, {reject} blocks the export.")
        }
        (_, ItemId::Gap(_) | ItemId::Unrecorded(_), _) => {
            format!("Can you live with this? {accept} accepts the risk, {reject} refuses it.")
        }
        (.., 1) => {
            format!("Does the workload need this? {accept} grants it, {reject} leaves it out.")
        }
        (.., size) => format!(
            "One verdict for {size} workloads: {accept} grants it to all, {reject} leaves it out."
        ),
    }
}

fn draw_keys(canvas: &mut Canvas<'_>, area: Rect, app: &App, project: &Project) {
    let mut offers: Vec<_> = keys::bindings(app.context())
        .filter(|binding| is_of_use(binding.action, app, project))
        .filter_map(|binding| binding.bar.map(|(word, rank)| (binding.action, word, rank)))
        .collect();
    if matches!(app.context(), Context::Form | Context::Prompt | Context::Question | Context::Help)
    {
        offers.push((Action::Interrupt, "quit", 2));
    }
    loop {
        let spans = canvas.hints(offers.iter().map(|(action, word, _)| (*action, *word)));
        // The last hint's trailing space may hang over the edge.
        let fits = spans.iter().map(|span| width(&span.content)).sum::<usize>()
            <= usize::from(area.width) + 1;
        match (0..offers.len()).max_by_key(|at| offers[*at].2) {
            Some(least_needed) if !fits => drop(offers.remove(least_needed)),
            _ => return canvas.line(area, spans),
        }
    }
}

fn is_of_use(action: Action, app: &App, project: &Project) -> bool {
    let item = project.get(app.current).and_then(|workspace| app.item(workspace));
    let is_withheld = item.is_some_and(|(item, _)| item.conflict.is_some());
    let is_project = !project.is_lone();
    match (action, &app.popup, app.context()) {
        (Action::Accept | Action::AcceptUntil, ..) => !is_withheld,
        (Action::Overrule, ..) => (project.get(app.current).zip(item))
            .is_some_and(|(workspace, (item, _))| workspace.may_overrule(&app.reviewer.key, item)),
        (Action::NextField, Some(Popup::Filter(_)), _) => false,
        (Action::Relax, ..) => is_withheld,
        (Action::NextOpen, _, Context::Stop) => is_project,
        (Action::ShowTable, ..) => is_project && app.place != Place::Table,
        (Action::ShowQueue, _, Context::Stop) => is_project,
        (Action::ShowQueue, ..) => app.place != Place::Queue,
        (Action::AllFormats, ..) => !is_project,
        (Action::Undo | Action::Back, _, Context::Stop) => false,
        (Action::Back, _, Context::List | Context::Queue | Context::Table) => {
            !app.filter().is_empty() || (app.place == Place::Workload && app.lens.only_differences)
        }
        (Action::NextField, Some(Popup::Form(form)), _) => form.fields.len() > 1,
        _ => true,
    }
}

/// The key that quits from this context.
pub fn way_out(context: Context) -> String {
    let key = keys::name_in(context, Action::Quit).or(keys::name_in(context, Action::Interrupt));
    key.unwrap_or_default()
}
