//! Draws the state: a file per panel. It changes nothing but scroll positions and mouse targets.

mod bar;
mod behavior;
mod cells;
mod columns;
mod comparison;
mod details;
mod evidence;
mod export;
mod header;
mod help;
mod item_details;
mod life;
mod pane;
mod popup;
mod queue;
mod sheet;
mod sign_off;
mod stop;
mod table;
mod tabs;

use ratatui::Frame;
use ratatui::layout::Rect;

use self::pane::Canvas;
use super::app::{App, Place, Screen, Targets};
use super::overview::Stage;
use super::text::Paragraph;
use super::theme::{Role, Theme};
use crate::project::Project;

const LEAST_WIDTH: u16 = 40;
const LEAST_HEIGHT: u16 = 14;

pub fn draw(frame: &mut Frame<'_>, app: &mut App, project: &Project, theme: &Theme) {
    let whole = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), theme, app.context());
    canvas.clear(whole);
    app.targets = Targets::default();
    if whole.width < LEAST_WIDTH || whole.height < LEAST_HEIGHT {
        app.targets.is_blank = true;
        let quit = bar::way_out(app.context());
        let text = format!("Too small: needs {LEAST_WIDTH}x{LEAST_HEIGHT}. {quit} quits.");
        canvas.paragraphs(whole, &[Paragraph::new(Role::Warning, text)], &mut Default::default());
        return;
    }
    let below_header = header::draw(&mut canvas, whole, app, project);
    let body = bar::draw(&mut canvas, below_header, app, project);
    draw_screen(&mut canvas, body, app, project);
    // Its advice depends on how far the notes have been drawn.
    if matches!(app.screen, Screen::SignOff(_)) {
        canvas.clear(pane::split_rows(below_header, body.height).1);
        bar::draw(&mut canvas, below_header, app, project);
    }
    popup::draw(&mut canvas, body, app, project);
    if let Some(cursor) = canvas.cursor {
        frame.set_cursor_position(cursor);
    }
}

fn draw_screen(canvas: &mut Canvas<'_>, body: Rect, app: &mut App, project: &Project) {
    let Some(workspace) = project.get(app.current) else { return };
    match (&app.screen, app.place) {
        (Screen::List, Place::Table) => table::draw(canvas, body, app, project),
        (Screen::List, Place::Queue) => {
            let rest = queue::draw(canvas, body, app, project);
            details::draw(canvas, rest, app, project);
        }
        (Screen::List, _) if app.overview.stage == Stage::Stopped => {
            stop::draw(canvas, body, app, workspace);
        }
        (Screen::List, _) => {
            let rest = comparison::draw(canvas, body, app, workspace);
            details::draw(canvas, rest, app, project);
        }
        (Screen::Details, _) => details::draw(canvas, body, app, project),
        (Screen::Evidence(_), _) => evidence::draw(canvas, body, app),
        (Screen::SignOff(_), _) => sign_off::draw(canvas, body, app, project),
        (Screen::Export(_), _) => export::draw(canvas, body, app, project),
    }
}
