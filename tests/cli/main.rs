//! The real binary, as a user runs it. Needs no root, Docker or shared material.
#![cfg(test)]

mod approval;
mod bad_input;
mod baseline;
mod baseline_docker;
mod baseline_kubernetes;
mod baseline_systemd;
mod behavior;
mod calls;
mod containers;
mod evidence;
mod export_baselines;
mod exports;
mod files;
mod gate;
mod input_faults;
mod kernel;
mod kubernetes;
mod life;
mod manual;
mod misread;
mod procedure;
mod profiles;
mod project;
mod readers;
mod requests;
mod review_file;
mod setup;
mod stack;
#[path = "../support/mod.rs"]
mod support;
mod systemd;
mod verdicts;
mod whole_exports;
mod workbench;

#[cfg(unix)]
mod effort;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod terminal_driver;
