//! Remembers parsed files, so that each is parsed once however many workloads read it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::input::document::{Node, documents};
use crate::input::{Result, Text};

/// A clone shares what the original remembers.
#[derive(Clone, Default)]
pub struct Trees(Rc<RefCell<HashMap<Text, Result<Vec<Node>>>>>);

impl Trees {
    pub fn documents(&self, text: Text) -> Result<Vec<Node>> {
        self.0.borrow_mut().entry(text).or_insert_with_key(documents).clone()
    }
}
