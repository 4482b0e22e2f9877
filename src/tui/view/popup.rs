//! What opens over a screen: the help, a question, or a form.

use ratatui::layout::Rect;

use super::help;
use super::pane::{Canvas, cells, last_row, padded, split_columns, split_rows, wrapped};
use crate::derive::phrases::short_list;
use crate::project::Project;
use crate::tui::app::{App, Popup};
use crate::tui::editor::Editor;
use crate::tui::form::{Amending, Form, Purpose};
use crate::tui::keys::Action;
use crate::tui::text::Paragraph;
use crate::tui::theme::Role;

const MOST_WIDTH: u16 = 96;
const LABEL_WIDTH: u16 = 9;

pub fn draw(canvas: &mut Canvas<'_>, body: Rect, app: &mut App, project: &Project) {
    let (title, text, answers) = match &app.popup {
        Some(Popup::Help) => {
            ("Help", &help::text(app.context_of_the_screen()), [(Action::Back, "close")].as_slice())
        }
        Some(Popup::Question(question)) => (
            question.title.as_str(),
            &question.body,
            [(Action::Confirm, "yes"), (Action::Back, "no")].as_slice(),
        ),
        Some(Popup::Form(form)) => return draw_form(canvas, body, form, project),
        Some(Popup::Filter(_)) | None => return,
    };
    let column = centred(body, body.height);
    let rows = wrapped(text, column.width.saturating_sub(4), body.height.into()).len();
    let frame = centred(body, cells(rows + 2));
    let inside = canvas.popup_frame(frame, title);
    app.popup_has_more = canvas.scrolling(frame, inside, text, &mut app.popup_scroll);
    let answers = answers.iter().map(|&(action, word)| match action {
        Action::Confirm if app.popup_has_more => (action, "read on"),
        _ => (action, word),
    });
    canvas.line(padded(last_row(frame)), canvas.hints(answers));
}

fn centred(body: Rect, height: u16) -> Rect {
    let (width, height) = (body.width.min(MOST_WIDTH), height.min(body.height));
    Rect::new(body.x + (body.width - width) / 2, body.y + (body.height - height) / 2, width, height)
}

/// At the bottom, so that the item which it is about stays in sight.
fn draw_form(canvas: &mut Canvas<'_>, body: Rect, form: &Form, project: &Project) {
    const LEAST_ROWS_FOR_A_TEXT: usize = 2;
    let columns = body.width.saturating_sub(4);
    let mut lead = vec![
        form.error
            .as_ref()
            .map_or_else(|| Paragraph::new(Role::Muted, &form.about), Paragraph::error),
    ];
    lead.extend(what_narrowing_breaks(form, project));
    let room = usize::from(body.height).saturating_sub(2);
    let lead_rows = wrapped(&lead, columns, room.saturating_sub(form.fields.len())).len();
    let most_rows = ((room - lead_rows) / form.fields.len()).max(1);
    let height_of = |editor: &Editor| {
        let rows = editor.layout(columns.saturating_sub(LABEL_WIDTH).into()).rows.len();
        rows.max(if editor.is_multiline { LEAST_ROWS_FOR_A_TEXT } else { 1 }).min(most_rows)
    };
    let heights: Vec<_> = form.fields.iter().map(|(_, editor)| height_of(editor)).collect();
    let height = cells(lead_rows + heights.iter().sum::<usize>() + 2);
    let frame = split_rows(body, body.height.saturating_sub(height)).1;
    let (top, mut rest) =
        split_rows(padded(canvas.popup_frame(frame, &form.title)), cells(lead_rows));
    canvas.paragraphs(top, &lead, &mut Default::default());
    for (at, ((label, editor), height)) in form.fields.iter().zip(heights).enumerate() {
        let (field, below) = split_rows(rest, cells(height));
        let (margin, text) = split_columns(field, LABEL_WIDTH);
        let (role, marker) = if at == form.focus { (Role::Key, ">") } else { (Role::Text, " ") };
        canvas.line(margin, vec![canvas.span(role, format!("{marker} {label}"))]);
        draw_editor(canvas, text, editor, at == form.focus);
        rest = below;
    }
}

/// It follows what is typed.
fn what_narrowing_breaks(form: &Form, project: &Project) -> Option<Paragraph> {
    let (Purpose::Amend(Amending::Narrow(_)), [(at, id), ..]) = (&form.purpose, &form.items[..])
    else {
        return None;
    };
    let (_, grant) = project.get(*at)?.proposal().item(id)?.path()?;
    let parts =
        Vec::from_iter(form.first_text().lines().filter_map(|line| line.trim().parse().ok()));
    match short_list(grant.left_out_by(&parts)) {
        _ if grant.targets.is_empty() => None,
        none if none.is_empty() => {
            Some(Paragraph::new(Role::Text, "Every write that was seen would still work."))
        }
        broken => {
            Some(Paragraph::new(Role::Warning, format!("This would break its writes to {broken}.")))
        }
    }
}

pub fn draw_editor(canvas: &mut Canvas<'_>, area: Rect, editor: &Editor, has_focus: bool) {
    let layout = editor.layout(area.width.into());
    let (column, row) = layout.cursor;
    let first = (row + 1).saturating_sub(area.height.into());
    for (line, text) in area.rows().zip(layout.rows.into_iter().skip(first)) {
        canvas.line(line, vec![canvas.span(Role::Text, text)]);
    }
    if has_focus && !area.is_empty() {
        canvas.cursor =
            Some((area.x + cells(column).min(area.width - 1), area.y + cells(row - first)));
    }
}
