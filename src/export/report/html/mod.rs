//! A page for an auditor.
