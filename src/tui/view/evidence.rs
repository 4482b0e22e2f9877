//! Every citation of a row, and the scrubbed lines of the evidence around the selected one.

use ratatui::layout::Rect;

use super::pane::{Canvas, padded, split_frames, wrapped};
use super::sheet::cite;
use crate::evidence::Citation;
use crate::input::Result;
use crate::tui::app::{App, EvidenceScreen, Screen};
use crate::tui::text::Paragraph;
use crate::tui::theme::Role;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App) {
    let Screen::Evidence(screen) = &mut app.screen else { return };
    let EvidenceScreen { title, citations, cursor, excerpt, is_off_centre } = screen;
    let (upper, lower) =
        split_frames(area, citations.len().min(usize::from(area.height) / 4).max(1));
    let inside = canvas
        .frame(upper, &format!("Evidence for {title}: {} of {}", cursor.at + 1, citations.len()));
    app.targets.rows = canvas.list(inside, cursor, citations.len(), |at| cite(&citations[at]));

    let (Some(citation), Some(excerpt)) = (citations.get(cursor.at), excerpt) else { return };
    let inside =
        canvas.frame(lower, &format!("{}, around line {}", citation.file.name, citation.line));
    let lines = lines(citation, excerpt);
    if std::mem::take(is_off_centre) {
        let cited = lines.iter().position(|line| line.role == Role::Warning).unwrap_or(0);
        let through_cited = wrapped(&lines[..=cited], padded(inside).width, usize::MAX).len();
        app.scroll.at = through_cited.saturating_sub(usize::from(inside.height) * 2 / 3);
    }
    canvas.scrolling(lower, inside, &lines, &mut app.scroll);
}

/// Never empty.
fn lines(citation: &Citation, excerpt: &Result<Vec<(u64, String)>>) -> Vec<Paragraph> {
    let numbered = |(number, text): &(u64, String)| match *number == citation.line {
        true => Paragraph::labelled(&format!("> {number}"), Role::Warning, text),
        false => Paragraph::labelled(&format!("  {number}"), Role::Text, text),
    };
    match excerpt {
        Ok(lines) if lines.is_empty() => {
            vec![Paragraph::new(
                Role::Text,
                format!("{}: these lines cannot be read again.", cite(citation)),
            )]
        }
        Ok(lines) => lines.iter().map(numbered).collect(),
        // Show this as plain text: a project keeps only summaries, so missing raw evidence is normal.
        Err(error) => vec![Paragraph { role: Role::Text, ..Paragraph::error(error) }],
    }
}
