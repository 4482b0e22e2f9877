//! Summaries, code and other tools' recordings.
