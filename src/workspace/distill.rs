//! Writes what a request's evidence shows as a summary.
