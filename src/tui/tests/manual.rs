//! Keeps the manual's key table and the README's picture equal to the program.
//! `INSTA_UPDATE=always cargo test tui` rewrites them, along with the snapshots.

use std::fs;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use strum::IntoEnumIterator;

use super::{Desk, project};
use crate::tui::keys::TABLE;
use crate::tui::theme::{BUILT_IN, Role};

const MANUAL: &str = "docs/workbench.md";

fn read(file: &str) -> String {
    fs::read_to_string(project(file)).unwrap_or_default().replace("\r\n", "\n")
}

#[track_caller]
fn keep_current(file: &str, wanted: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") && read(file) != wanted {
        fs::write(project(file), wanted).unwrap();
    }
    assert!(
        read(file) == wanted,
        "{file} is out of date: run `INSTA_UPDATE=always cargo test tui`"
    );
}

#[test]
fn the_manual_has_the_key_table_and_every_theme_and_role() {
    const HEAD: &str = "| To | Key | Does |\n|---|---|---|\n";
    let mut table = String::new();
    for (title, bindings) in TABLE {
        for (at, binding) in bindings.iter().enumerate() {
            let keys = binding.key_names().replace(' ', "` `");
            table += &format!(
                "| {} | `{keys}` | {} |\n",
                if at == 0 { title } else { "" },
                binding.help
            );
        }
    }
    let manual = read(MANUAL);
    let (before, rest) = manual.split_once(HEAD).unwrap();
    let after = &rest[rest.find("\n\n").unwrap() + 1..];
    keep_current(MANUAL, &format!("{before}{HEAD}{table}{after}"));
    for name in Role::iter().map(<&str>::from).chain(BUILT_IN.map(|(name, _)| name)) {
        assert!(manual.contains(&format!("`{name}`")), "{MANUAL} lacks `{name}`");
    }
}

#[test]
fn the_picture_is_the_real_screen() {
    let desk = Desk::with_sample("stack");
    let mut driver = desk.open("reviewer-a");
    driver.size = (120, 34);
    keep_current("docs/workbench.svg", &picture(&driver.frame()));
}

const CELL: (usize, usize) = (9, 18);
const MARGIN: usize = 12;
const PAPER: &str = "#1b1e24";

fn picture(screen: &Buffer) -> String {
    let columns = usize::from(screen.area.width);
    let (width, height) =
        (columns * CELL.0 + 2 * MARGIN, usize::from(screen.area.height) * CELL.1 + 2 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" \
         font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\" font-size=\"15\">\n\
         <title>The workbench on the sample stack</title>\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{PAPER}\"/>\n"
    );
    for (row, cells) in screen.content.chunks(columns).enumerate() {
        let mut x = MARGIN;
        // Viewers collapse spaces and their fonts differ, so each word is placed and sized by itself.
        let is_blank = |cell: &Cell| cell.symbol() == " ";
        for run in cells.chunk_by(|a, b| a.style() == b.style() && is_blank(a) == is_blank(b)) {
            svg += &word(run, x, MARGIN + row * CELL.1);
            x += run.len() * CELL.0;
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}

fn word(cells: &[Cell], x: usize, y: usize) -> String {
    let has = |attribute| cells[0].modifier.contains(attribute);
    let (width, height) = (cells.len() * CELL.0, CELL.1);
    let mut ink = match cells[0].fg {
        Color::Red => "#f07178",
        Color::Green => "#8fd18a",
        Color::Yellow => "#e8c468",
        _ if has(Modifier::DIM) => "#8a919e",
        _ => "#d9dde4",
    };
    let mut svg = String::new();
    if has(Modifier::REVERSED) {
        svg += &format!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{ink}" shape-rendering="crispEdges"/>"#
        );
        ink = PAPER;
    }
    let text = cells
        .iter()
        .map(Cell::symbol)
        .collect::<String>()
        .replace('&', "&amp;")
        .replace('<', "&lt;");
    if !text.trim().is_empty() {
        let weight = if has(Modifier::BOLD) { r#" font-weight="bold""# } else { "" };
        svg += &format!(
            r#"<text x="{x}" y="{}" textLength="{width}" fill="{ink}"{weight}>{text}</text>"#,
            y + 14
        );
    }
    svg
}
