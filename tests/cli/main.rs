//! The real binary, as a user runs it. Needs no root, Docker or shared material.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;
