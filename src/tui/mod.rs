//! The workbench: key → `Action` → `update` → `Effect`, and `view` draws the state.
//!
//! Only `event_loop`, `terminal` and `effects` do I/O. What may be granted, by whom and when is
//! the workspace's business.

mod app;
mod editor;
mod effects;
mod event_loop;
mod export_screen;
mod form;
mod history;
mod keys;
mod navigation;
mod overview;
mod rows;
mod terminal;
mod text;
mod theme;
mod update;
mod verdicts;
mod view;

#[cfg(test)]
mod tests;

pub use event_loop::{Options, Parting, run};
pub use terminal::is_available;
pub use theme::Theme;
