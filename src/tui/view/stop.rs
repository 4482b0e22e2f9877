//! A stop decision: why there is no profile, and what to do next.

use ratatui::layout::Rect;

use super::details::of_inputs;
use super::pane::Canvas;
use super::sheet::Sheet;
use crate::tui::app::App;
use crate::tui::rows::Model;
use crate::tui::text::Paragraph;
use crate::tui::theme::Role;
use crate::workspace::Workspace;

pub fn draw(canvas: &mut Canvas<'_>, frame: Rect, app: &mut App, workspace: &Workspace) {
    let text = text(app.model(workspace));
    let inside = canvas.frame(frame, "Stopped: there is no profile to review yet");
    canvas.scrolling(frame, inside, &text, &mut app.scroll);
}

pub fn text(model: Model<'_>) -> Vec<Paragraph> {
    let mut text = Vec::new();
    for obstacle in &model.workspace.proposal().obstacles {
        text.push(Paragraph::labelled("Why", Role::Warning, &obstacle.what));
        text.push(Paragraph::labelled("Do next", Role::Text, &obstacle.remedy));
        text.push(Paragraph::default());
    }
    text.push(Paragraph::labelled("Then", Role::Text, "open the review again"));
    text.push(Paragraph::default());
    text.extend(of_inputs(model).paragraphs);
    let mut notes = Sheet::default();
    model.notes().for_each(|note| notes.add("Note", note.to_string()));
    text.extend(notes.paragraphs);
    text
}
