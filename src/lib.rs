//! A terminal workbench that derives, reviews and exports least-privilege sandbox profiles.
//!
//! The product's interface is its command line. The library exposes only the entry point.

// Each module imports only those above it.
mod catalog;

mod posture;

mod input;

mod evidence;

mod baseline;

mod derive;

mod review;

mod export;

mod recorder;

mod platform;

mod workspace;

mod gate;

mod project;

mod tui;

mod cli;

#[cfg(any(test, fuzzing))]
pub mod fuzzing;

#[cfg(test)]
mod testing;

pub use cli::run;
