//! The workbench and the page for auditors.

mod page;
