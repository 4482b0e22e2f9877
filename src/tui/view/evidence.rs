//! Every citation of a row, and the scrubbed lines of the evidence around the selected one.

use ratatui::layout::Rect;

use super::pane::{Canvas, padded, split_frames, wrapped};
use super::sheet::{Sheet, cite};
use crate::derive::Cause;
use crate::evidence::Citation;
use crate::input::Result;
use crate::tui::app::{App, EvidenceScreen, Screen};
use crate::tui::navigation::cause_of;
use crate::tui::text::Paragraph;
use crate::tui::theme::Role;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, app: &mut App) {
    let Screen::Evidence(screen) = &mut app.screen else { return };
    let EvidenceScreen { title, citations, causes, cursor, excerpt, is_off_centre } = screen;
    let (upper, lower) =
        split_frames(area, citations.len().min(usize::from(area.height) / 4).max(1));
    let inside = canvas
        .frame(upper, &format!("Evidence for {title}: {} of {}", cursor.at + 1, citations.len()));
    app.targets.rows = canvas.list(inside, cursor, citations.len(), |at| {
        let by = cause_of(&citations[at], causes).map(|cause| format!("  by {}", cause.actor));
        cite(&citations[at]) + &by.unwrap_or_default()
    });

    let (Some(citation), Some(excerpt)) = (citations.get(cursor.at), excerpt) else { return };
    let inside = canvas.frame(lower, &format!("{}, line {}", citation.file.name, citation.line));
    let lines = match excerpt {
        Err(_) if citation.file.path.is_none() => as_kept(citation, causes),
        _ => lines(citation, excerpt),
    };
    if std::mem::take(is_off_centre) {
        let cited = lines.iter().position(|line| line.role == Role::Warning).unwrap_or(0);
        let through_cited = wrapped(&lines[..=cited], padded(inside).width, usize::MAX).len();
        app.scroll.at = through_cited.saturating_sub(usize::from(inside.height) * 2 / 3);
    }
    canvas.scrolling(lower, inside, &lines, &mut app.scroll);
}

/// What an evidence file keeps of the line, and of the program that made it.
fn as_kept(citation: &Citation, causes: &[Cause]) -> Vec<Paragraph> {
    let mut sheet = Sheet::default();
    let cause = cause_of(citation, causes);
    sheet.add_as("Line", Role::Heading, citation.gist());
    if let Some(Cause { actor, .. }) = cause {
        sheet.add("Who", actor.to_string());
        sheet.add("Program", actor.program().unwrap_or_default());
        sheet.add("Parents", actor.parents().join(" > "));
        let own = causes.iter().filter(|other| other.actor == *actor);
        own.for_each(|other| sheet.add("It", other.deed()));
    }
    sheet.add_as(
        "Around",
        Role::Muted,
        "an evidence file keeps only this line; name the raw file under `evidence` to see its neighbours",
    );
    sheet.paragraphs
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
        Err(error) => vec![Paragraph::error(error)],
    }
}
