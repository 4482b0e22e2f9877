//! Draws the state: a file per panel. It changes nothing but scroll positions and mouse targets.

mod bar;
mod cells;
mod comparison;
mod details;
mod evidence;
mod export;
mod header;
mod help;
mod item_details;
mod pane;
mod popup;
mod stop;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::app::{App, Screen, Targets};
use super::text::Paragraph;
use super::theme::{Role, Theme};
use crate::workspace::Workspace;
use pane::Canvas;

const LEAST_WIDTH: u16 = 40;
const LEAST_HEIGHT: u16 = 14;

pub fn draw(frame: &mut Frame<'_>, app: &mut App, workspace: &Workspace, theme: &Theme) {
    let whole = frame.area();
    let mut canvas = Canvas::new(frame.buffer_mut(), theme, app.context());
    canvas.clear(whole);
    app.targets = Targets::default();
    if whole.width < LEAST_WIDTH || whole.height < LEAST_HEIGHT {
        let quit = bar::way_out(app.context());
        let text = format!("Too small: needs {LEAST_WIDTH}x{LEAST_HEIGHT}. {quit} quits.");
        canvas.paragraphs(whole, &[Paragraph::new(Role::Warning, text)], &mut Default::default());
        return;
    }
    let below_header = header::draw(&mut canvas, whole, app, workspace);
    let body = bar::draw(&mut canvas, below_header, app, workspace);
    draw_screen(&mut canvas, body, app, workspace);
    popup::draw(&mut canvas, body, app);
    if let Some(cursor) = canvas.cursor {
        frame.set_cursor_position(cursor);
    }
}

fn draw_screen(canvas: &mut Canvas<'_>, body: Rect, app: &mut App, workspace: &Workspace) {
    match app.screen {
        Screen::List => {
            let rest = comparison::draw(canvas, body, app, workspace);
            details::draw(canvas, rest, app, workspace);
        }
        Screen::Details => details::draw(canvas, body, app, workspace),
        Screen::Evidence(_) => evidence::draw(canvas, body, app),
        Screen::Export(_) => export::draw(canvas, body, app, workspace),
        Screen::Stop => stop::draw(canvas, body, app, workspace),
    }
}
