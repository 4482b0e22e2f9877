//! The workbench: key → `Action` → `update` → `Effect`, and `view` draws the state.
//!
//! Only `event_loop`, `terminal`, `workbench`, `watching`, `presence` and `exporting` do I/O. What may be granted, by whom and
//! when is the workspace's business.

mod app;
mod board;
mod bulk;
mod editor;
mod event_loop;
mod export_screen;
mod exporting;
mod feedback;
mod form;
mod keys;
mod navigation;
mod news;
mod overview;
mod position;
mod presence;
mod project_navigation;
mod queue;
mod rows;
mod sign_off;
mod tab;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod undo;
mod update;
mod verdicts;
mod view;
mod watching;
mod workbench;

pub use self::event_loop::{Options, Parting, run};
pub use self::terminal::is_available;
pub use self::theme::Theme;
