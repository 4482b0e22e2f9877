//! The real binary, as a user runs it. Needs no root, Docker or shared material.
#![cfg(test)]

mod bad_input;
mod baseline;
mod baseline_docker;
mod baseline_kubernetes;
mod baseline_systemd;
mod calls;
mod evidence;
mod export_baselines;
mod exports;
mod gate;
mod procedure;
mod profiles;
mod project;
mod requests;
mod review_file;
mod setup;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;

#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod terminal_driver;
