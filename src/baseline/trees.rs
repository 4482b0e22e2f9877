//! Remembers parsed files, so that each is parsed once however many workloads read it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::input::document::{Node, documents};
use crate::input::{Result, Text};

/// What one pass over a Compose project's services finds, which each of them would otherwise repeat.
#[derive(Default)]
pub struct Roster {
    /// Without the egress guards.
    pub services: Vec<Rc<str>>,
    /// For each of them, its `container_name`.
    pub container_names: Vec<Option<String>>,
    /// Those that may take another's network or volumes, or link to it.
    pub dependents: Vec<Rc<str>>,
}

/// The names and hashes of files.
type Inputs = Vec<(String, String)>;

/// A clone shares what the original remembers.
#[derive(Clone, Default)]
pub struct Trees {
    documents: Rc<RefCell<HashMap<Text, Result<Vec<Node>>>>>,
    rosters: Rc<RefCell<HashMap<Inputs, Result<Rc<Roster>>>>>,
}

impl Trees {
    pub fn documents(&self, text: Text) -> Result<Vec<Node>> {
        self.documents.borrow_mut().entry(text).or_insert_with_key(documents).clone()
    }

    pub fn roster(
        &self,
        inputs: Inputs,
        find: impl FnOnce() -> Result<Roster>,
    ) -> Result<Rc<Roster>> {
        self.rosters.borrow_mut().entry(inputs).or_insert_with(|| find().map(Rc::new)).clone()
    }
}
