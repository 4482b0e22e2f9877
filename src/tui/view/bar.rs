//! The bottom lines: what just happened or what to do next, and the keys.

use ratatui::layout::Rect;

use super::pane::{Canvas, cells, padded, split_columns, split_rows, wrapped};
use crate::derive::ItemId;
use crate::derive::phrases::count;
use crate::review::Status;
use crate::tui::app::{App, Popup, Screen};
use crate::tui::keys::{self, Action, Context};
use crate::tui::rows::Row;
use crate::tui::text::{Paragraph, cut, width};
use crate::tui::theme::Role;
use crate::workspace::Workspace;

const MOST_MESSAGE_ROWS: usize = 4;

/// Gives the area above.
pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &App, workspace: &Workspace) -> Rect {
    let (area, bar) = split_rows(area, area.height.saturating_sub(1));
    draw_keys(canvas, bar, app, workspace);
    if let Some(Popup::Filter(editor)) = &app.popup {
        let (area, line) = split_rows(area, area.height.saturating_sub(1));
        let (label, field) = split_columns(padded(line), 8);
        canvas.line(label, vec![canvas.span(Role::Key, "Filter:")]);
        super::popup::draw_editor(canvas, field, editor, true);
        return area;
    }
    let columns = padded(area).width;
    let mut rows = wrapped(&messages(app, workspace), columns, MOST_MESSAGE_ROWS + 1);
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
fn messages(app: &App, workspace: &Workspace) -> Vec<Paragraph> {
    let trouble = match (&app.save_error, &app.read_error) {
        (Some(error), _) => {
            let unsaved = count(workspace.unsaved(), "change");
            let retry = keys::name(Action::Save);
            Some(format!(
                "NOT SAVED: {unsaved}, kept here; {retry} tries again. {}",
                Paragraph::error(error).text
            ))
        }
        (None, error) => error.as_ref().map(|error| Paragraph::error(error).text),
    };
    let trouble = trouble.map(|text| Paragraph::new(Role::Danger, text));
    let advice = || trouble.is_none().then(|| Paragraph::new(Role::Muted, advice(app, workspace)));
    let message = app.message.clone().or_else(advice);
    trouble.into_iter().chain(message).collect()
}

/// The next step, for a reviewer who has not read the manual.
fn advice(app: &App, workspace: &Workspace) -> String {
    let [accept, reject, relax, next, export, pass] = [
        Action::Accept,
        Action::Reject,
        Action::Relax,
        Action::NextOpen,
        Action::ShowExport,
        Action::SwitchReviewer,
    ]
    .map(keys::name);
    let open = app.overview.whole.open;
    let is_mine = matches!(app.row(), Some(Row::Item(at)) if workspace.awaits(&app.reviewer, *at));
    match (app.context(), app.item(workspace)) {
        (Context::Export, _) => "↑ and ↓ choose the format.".into(),
        (Context::Evidence, _) => {
            "↑ and ↓ choose the citation. Buffers and arguments are left out.".into()
        }
        (context, _) if !matches!(context, Context::List | Context::Details) => String::new(),
        _ if app.overview.is_approved => format!("The profile is approved: {export} exports it."),
        _ if open == 0 => "A rejected allowlist or sign-off blocks the export.".into(),
        (_, Some((_, Status::Disputed))) => {
            "Reviewers disagree. One must change or withdraw their verdict.".into()
        }
        (_, Some((_, status))) if status.is_open() && !is_mine => {
            format!("This waits for another reviewer; {pass} passes the keyboard.")
        }
        (_, Some((_, Status::Withheld))) => {
            format!(
                "Needed but forbidden: {reject} leaves it out, {relax} grants it with a reason."
            )
        }
        (_, Some((item, _))) if is_mine && item.id == ItemId::SignOff => match open - 1 {
            0 => format!("All else is settled. Read the risk; {accept} signs the profile off."),
            others => format!(
                "The sign-off waits for {}; {next} goes to the next.",
                count(others, "item")
            ),
        },
        _ if is_mine => format!(
            "Does the workload need this? {accept} grants it, {reject} leaves it out, {next} moves on."
        ),
        _ => format!("{open} open: {next} goes to the next."),
    }
}

fn draw_keys(canvas: &mut Canvas<'_>, area: Rect, app: &App, workspace: &Workspace) {
    let mut offers: Vec<_> = keys::bindings(app.context())
        .filter(|binding| is_of_use(binding.action, app, workspace))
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

fn is_of_use(action: Action, app: &App, workspace: &Workspace) -> bool {
    let is_withheld = || app.item(workspace).is_some_and(|(item, _)| item.conflict.is_some());
    match (action, &app.popup, &app.screen) {
        (Action::Accept, ..) => !is_withheld(),
        (Action::Relax, ..) => is_withheld(),
        (Action::Undo, _, Screen::Stop) => false,
        (Action::Back, None, Screen::List) => {
            !app.lens.filter.is_empty() || app.lens.only_differences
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
