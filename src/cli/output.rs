//! Data to stdout, messages to stderr.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::derive::{Note, NoteId, Proposal};
use crate::evidence::Citation;
use crate::input::{Error, Result, visible};
use crate::workspace::{Progress, Recorded};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ListFormat {
    Text,
    Json,
}

pub fn print(data: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(data.as_ref()).and_then(|()| stdout.flush()).map_err(|error| {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::new(
                "the pipe closed before all was written",
                "write to a file, or read to the end",
            )
            .in_file("standard output"),
            _ => Error::writing("standard output", &error),
        }
    })
}

/// Lines that may hold users' text.
pub fn print_lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    print(
        lines
            .into_iter()
            .map(|line| format!("{}\n", visible(&line).trim_end()))
            .collect::<String>(),
    )
}

/// One line that may hold users' text.
pub fn tell(message: &str) {
    tell_verbatim(&visible(message));
}

pub fn tell_verbatim(message: &str) {
    // A failed write to stderr cannot be reported anywhere.
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn tell_stop(proposal: &Proposal) {
    for obstacle in &proposal.obstacles {
        tell(&format!("{}: {}", proposal.decision, obstacle.what));
        tell(&format!("  remedy: {}", obstacle.remedy));
    }
}

pub fn tell_limits(limits: &[String]) {
    limits.iter().for_each(|limit| super::notes::tell(Note::new(NoteId::ExportLimit, limit)));
}

pub fn warn_of_secret() {
    tell(
        "warning: a token-shaped value was replaced with [redacted]; name a secret by its mount path or handle",
    );
}

/// A command has no later save to wait for, so an unsaved event is an error.
pub fn confirm_saved(recorded: Recorded) -> Result<()> {
    if recorded.had_secret {
        warn_of_secret();
    }
    recorded.save_error.map_or(Ok(()), Err)
}

pub fn citation_json(citation: &Citation) -> Value {
    json!({
        "file": citation.file.name,
        "line": citation.line,
        "call": citation.call.map(|call| call.name()),
        "subject": citation.subject,
    })
}

/// Shows a bar on a terminal once a read has gone on long enough to be noticed.
pub fn with_progress<T>(read: impl FnOnce(Progress<'_>) -> T) -> T {
    const QUIET_START: Duration = Duration::from_millis(300);
    let (started, is_terminal) = (Instant::now(), io::stderr().is_terminal());
    let mut bar = None;
    let result = read(&mut |done, total| {
        if is_terminal && started.elapsed() > QUIET_START {
            bar.get_or_insert_with(|| new_bar(total)).set_position(done);
        }
    });
    bar.inspect(ProgressBar::finish_and_clear);
    result
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() {
        "reading evidence {wide_bar} {bytes} of {total_bytes}"
    } else {
        "reading evidence: {bytes}"
    };
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
    )
}
