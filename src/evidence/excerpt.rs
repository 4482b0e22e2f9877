//! The lines around a citation, without their payloads.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use super::blocks::{self, BLOCK_BYTES, Block, Blocks};
use super::gather::shape::{Format, Shape};
use super::kernel::{FileOperation, Operation};
use super::strace::line::{self, Body, Line, split_while};
use super::strace::output::Announced;
use super::strace::retyped::straighten;
use super::strace::scan::opaque_length;
use super::strace::summary;
use super::strace::value::{Call, Value};
use super::{Citation, audit, gather, log_prefix};
use crate::catalog::Syscall;
use crate::input::{Error, NamedFile, Result, scrub};

const NOT_SHOWN: &str = "(not shown: no part of a call)";
/// Calls that can put output into their own line with no buffer to announce it.
const COPYING_CALLS: [&str; 5] = ["sendfile", "splice", "tee", "vmsplice", "copy_file_range"];
const MOST_SHOWN_BYTES: usize = 600;

/// The numbered lines around a citation, with buffers, arguments of `execve` and other payloads taken out.
pub fn excerpt(citation: &Citation, around: u64) -> Result<Vec<(u64, String)>> {
    let name = &citation.file.name;
    let Some(path) = &citation.file.path else {
        return Err(Error::new(
            "its lines are not at hand: it was standard input, or only an evidence file is given",
            "name the raw file under `evidence` to see them",
        )
        .in_file(name));
    };
    let unreadable = |error| Error::reading(name, &error);
    let stream = gather::open(&NamedFile { name: name.clone(), path: path.clone() })?;
    let shape = Shape::of(&stream).map_err(|error| error.in_file(name))?;
    let (first, last) =
        (citation.line.saturating_sub(around), citation.line.saturating_add(around));
    // A few lines more tell whether the first is the workload's output.
    let lead_in = first.saturating_sub(64);
    let landmark = citation
        .file
        .landmarks
        .get()
        .and_then(|marks| marks.iter().rfind(|(line, _)| *line <= lead_in));
    let (mut number, mut blocks) = match landmark {
        Some(&(line, offset)) => {
            let mut file = File::open(path).map_err(unreadable)?;
            file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
            (line, Blocks::new(Box::new(file), BLOCK_BYTES))
        }
        None => (1, Blocks::new(stream.reader, BLOCK_BYTES)),
    };
    let is_mixed = citation.file.is_mixed.get() == Some(&true);
    let (mut block, mut shown, mut output_left) = (Block::default(), Vec::new(), 0);
    while number <= last && blocks.fill(&mut block).map_err(unreadable)? {
        for raw in blocks::lines(block.text()) {
            if (lead_in..=last).contains(&number) {
                let raw = if shape.has_log_prefix {
                    log_prefix::strip(raw)
                } else {
                    log_prefix::without_mark(raw).into()
                };
                let raw = straighten(&raw).filter(|_| output_left == 0).map_or(raw, Into::into);
                let text = without_payload(&raw, shape.format, is_mixed, &mut output_left);
                // Another tool's lines hold arguments, so only what was read from the cited one is shown.
                let read =
                    || format!("{}{}", citation.call.map_or("", Syscall::name), citation.subject);
                let text = text.or_else(|| {
                    (number == citation.line && shape.format > Format::Summary).then(read)
                });
                shown.extend((number >= first).then(|| {
                    (number, text.map_or(NOT_SHOWN.into(), |text| scrub(&text).into_owned()))
                }));
            }
            number += 1;
        }
    }
    Ok(shown)
}

fn without_payload(
    raw: &[u8],
    format: Format,
    is_mixed: bool,
    output_left: &mut u64,
) -> Option<String> {
    let text = raw.trim_ascii_end();
    if *output_left > 0 {
        *output_left = output_left.saturating_sub(raw.len() as u64);
        return None;
    }
    if format > Format::Summary {
        let record = audit::Record::parse(text).filter(|_| audit::is_record(text))?;
        let (pid, action) = (record.pid?, if record.ran { "logged" } else { "denied" });
        return Some(format!(
            "SECCOMP pid={pid} comm={} exe={} syscall={} {action}",
            record.comm, record.exe, record.call?
        ));
    }
    let Some(line) = Line::parse(text) else {
        let is_rule = text.starts_with(b"-") && text.iter().all(|byte| b"- ".contains(byte));
        return (summary::Row::parse(text).is_some() || is_rule)
            .then(|| String::from_utf8_lossy(text).into_owned());
    };
    let (rest, paths) = match line.body {
        Body::Call { name, rest } => (rest, path_arguments(Syscall::named(name)?, rest)),
        Body::Resumed { name, rest } => Syscall::named(name).map(|_| (rest, Vec::new()))?,
        Body::Signal(rest) | Body::Exit(rest) => (rest, Vec::new()),
    };
    let mut shown = text[..text.len() - rest.len()].to_vec();
    let is_write = matches!(line.body, Body::Call { name: b"write" | b"writev", .. });
    match Announced::by(rest).filter(|announced| is_write && announced.follows) {
        Some(announced) => {
            *output_left =
                announced.length.saturating_sub((rest.len() - announced.arguments_end) as u64 + 1);
            shown.extend(masked(&rest[..announced.arguments_end], &paths));
        }
        None if may_hold_output(line.body, is_mixed) => {
            for path in paths.iter().filter(|path| path.starts_with(b"\"")) {
                shown.extend(masked(&path[..opaque_length(path, 0)], &paths));
                shown.extend(b", ");
            }
            shown.extend("…".as_bytes());
        }
        None => shown.extend(masked(rest, &paths)),
    }
    Some(String::from_utf8_lossy(&shown).into_owned())
}

/// Whether the line may contain the workload's own output, which is unquoted and looks like more arguments.
fn may_hold_output(body: Body<'_>, is_mixed: bool) -> bool {
    let (Body::Call { name, rest } | Body::Resumed { name, rest }) = body else { return false };
    let is_whole = line::unfinished(rest).is_some() || Value(rest).has_result();
    is_mixed || !is_whole || COPYING_CALLS.iter().any(|call| call.as_bytes() == name)
}

/// The arguments that are file names, which are no payload. A relative name that is no file may be
/// any word: programs try their own arguments as files.
fn path_arguments(syscall: Syscall, rest: &[u8]) -> Vec<&[u8]> {
    let Operation::File(operation, naming) = *Operation::of(syscall) else { return Vec::new() };
    let second = match operation {
        FileOperation::Rename(to) | FileOperation::Link(to) => to.path,
        _ => None,
    };
    let call = Call::parse(syscall, rest);
    let paths = naming.path.into_iter().chain(second).map(|index| call.argument(index.into()).0);
    paths.filter(|path| call.succeeded() || path.starts_with(b"\"/")).collect()
}

/// Every string but file names and addresses becomes `"…"`.
fn masked(text: &[u8], paths: &[&[u8]]) -> Vec<u8> {
    let (mut shown, mut at) = (Vec::new(), 0);
    while at < text.len() && shown.len() < MOST_SHOWN_BYTES {
        let is_character = text[at] == b'\'';
        let length = if is_character {
            1 + split_while(&text[at + 1..], |byte| byte != b',').0.len()
        } else {
            opaque_length(text, at).max(1)
        };
        let part = &text[at..(at + length).min(text.len())];
        let is_address = ["inet_addr(", "AF_INET6, ", "sun_path="]
            .iter()
            .any(|lead| text[..at].ends_with(lead.as_bytes()));
        let is_path = paths.iter().any(|path| std::ptr::eq(path.as_ptr(), part.as_ptr()));
        let is_payload =
            is_character || (part[0] == b'"' && part != b"\"\"" && !is_address && !is_path);
        shown.extend_from_slice(if is_payload { "\"…\"".as_bytes() } else { part });
        at += length;
    }
    if at < text.len() {
        shown.extend("…".as_bytes());
    }
    shown
}
