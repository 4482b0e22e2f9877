//! The real binary, as a user runs it. Needs no root, Docker or shared material.
#![cfg(test)]

mod baseline;
mod baseline_docker;
mod baseline_kubernetes;
mod baseline_systemd;
#[path = "../support/mod.rs"]
mod support;
