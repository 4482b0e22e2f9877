//! Reads each source by its kind, and adds what it shows to the whole.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::audit::AuditLog;
use super::code::Members;
use super::coverage::{self, gap};
use super::gather::{self, Files, Format, Input, Shape, WHAT_IS_EVIDENCE};
use super::kernel::Machine;
use super::ledger::Place;
use super::listing::Image;
use super::names_only::{self, Summary};
use super::stream::{self, BLOCK_BYTES, Blocks, Damage, Stream};
use super::trace::Trace;
use super::tree::MOST_TRACED_PATHS;
use super::unread::Unread;
use super::{
    Behavior, CitedFile, Context, Remark, Source, SourceKind, egress, log_prefix, per_task, writes,
};
use crate::catalog::Syscall;
use crate::input::{Error, NamedFile, Result};
use crate::posture::Axis;

/// An excerpt reads at most this much of a plain file to get to its line.
const LANDMARK_BYTES: u64 = 4 << 20;

/// Reads and merges files and folders, telling each kind from its content.
/// `progress` gets the bytes read so far and, where known, the bytes in all.
pub fn read(
    files: &[NamedFile],
    context: &Context,
    progress: &mut dyn FnMut(u64, Option<u64>),
) -> Result<Behavior> {
    let gathered = gather::gather(files)?;
    let mut progress = Progress { done: 0, total: gathered.bytes, report: progress };
    let mut reading = Reading {
        context,
        image: Image::default(),
        members: Members::default(),
        behavior: Behavior::default(),
        traced: BTreeSet::new(),
        passed_over: gathered.passed_over,
    };
    let (listings, recordings): (Vec<_>, Vec<_>) =
        gathered.inputs.into_iter().partition(|input| input.shape.format < Format::Trace);
    listings.into_iter().try_for_each(|input| reading.read(input, &mut progress))?;
    reading.behavior.directory_links = reading.image.directory_links();
    reading.image.tree.seal();
    recordings.into_iter().try_for_each(|input| reading.read(input, &mut progress))?;
    Ok(reading.finish())
}

struct Progress<'a> {
    /// The bytes of earlier sources.
    done: u64,
    total: Option<u64>,
    report: &'a mut dyn FnMut(u64, Option<u64>),
}

impl Progress<'_> {
    fn at(&mut self, bytes: u64) {
        (self.report)(self.done + bytes, self.total);
    }
}

struct Reading<'a> {
    context: &'a Context,
    image: Image,
    members: Members,
    behavior: Behavior,
    /// The calls whose arguments some trace shows.
    traced: BTreeSet<Syscall>,
    passed_over: Vec<String>,
}

/// What came of one source. No behavior if it held no evidence after all.
struct Outcome {
    behavior: Option<Behavior>,
    kind: SourceKind,
    lines: u64,
    unread_lines: u64,
}

impl Reading<'_> {
    fn read(&mut self, input: Input, progress: &mut Progress<'_>) -> Result<()> {
        let Input { name, shape, files, is_named } = input;
        let (outcome, sha256, bytes) = match files {
            Files::One(file, stream) => {
                let stream = stream.map_or_else(|| gather::open(&file), Ok)?;
                let meter = stream.meter.clone();
                let text = Text { stream, file: gather::cited(&file), shape, progress };
                (self.read_file(text)?, meter.sha256(), meter.bytes())
            }
            Files::PerTask(files) => {
                let mut trace = Trace::new(Machine::new(&mut self.image, self.context));
                let totals = per_task::read(&files, &mut trace, &mut |bytes| progress.at(bytes))?;
                (
                    trace_outcome(trace, &name, totals.lines, totals.damage),
                    totals.sha256(),
                    totals.bytes,
                )
            }
        };
        progress.done += bytes;
        let Outcome { behavior, kind, lines, unread_lines } = outcome;
        let Some(mut behavior) = behavior else {
            if is_named {
                return Err(Error::new(
                    "this is not evidence: no line is a call, an audit record or a listed file",
                    WHAT_IS_EVIDENCE,
                )
                .in_file(name));
            }
            self.passed_over.push(name);
            return Ok(());
        };
        if kind == SourceKind::Trace {
            self.traced.extend(behavior.calls.keys());
        } else {
            let user = self
                .context
                .stated
                .user
                .or(self.behavior.user)
                .or(behavior.user)
                .or(self.context.deployed.user);
            names_only::suggest(&mut behavior, &self.traced, user);
        }
        self.behavior.merge(behavior, &name)?;
        self.behavior.sources.push(Source { name, kind, sha256, lines, unread_lines });
        Ok(())
    }

    fn read_file(&mut self, text: Text<'_, '_>) -> Result<Outcome> {
        let name = text.file.name.clone();
        match text.shape.format {
            Format::Archive => self.read_archive(text),
            Format::Listing | Format::Capabilities => {
                let mut unread = Unread::default();
                let (lines, damage) = text.each_line(|line, place| {
                    if !self.image.read_line(line.trim_ascii()) {
                        unread.note(place, false);
                    }
                })?;
                if damage.cut_archive {
                    return Err(Error::new(
                        "the gzip file is truncated",
                        "copy it again, and check it with `gzip -t`",
                    )
                    .in_file(name));
                }
                let behavior = Behavior {
                    remarks: unread.remark(&name).into_iter().collect(),
                    ..Behavior::default()
                };
                Ok(Outcome {
                    behavior: Some(behavior),
                    kind: SourceKind::Listing,
                    lines,
                    unread_lines: unread.count,
                })
            }
            Format::Trace => {
                let mut trace = Trace::new(Machine::new(&mut self.image, self.context));
                let file = text.file.clone();
                let (lines, damage) =
                    text.each_line(|line, place| trace.read_line(line, None, place))?;
                file.is_mixed.get_or_init(|| trace.is_mixed);
                Ok(trace_outcome(trace, &name, lines, damage))
            }
            Format::Summary => {
                let mut summary = Summary::default();
                let (lines, damage) =
                    text.each_line(|line, place| summary.read_line(line.trim_ascii(), place))?;
                let unread_lines = summary.unread.count;
                let behavior =
                    summary.finish(&name).map(|behavior| damaged(behavior, &name, damage));
                Ok(Outcome { behavior, kind: SourceKind::Summary, lines, unread_lines })
            }
            Format::Audit | Format::Unknown => {
                let (mut log, filter) = (AuditLog::default(), &self.context.audit);
                let (lines, damage) =
                    text.each_line(|line, place| log.read_line(line, filter, place))?;
                let unread_lines = log.unread.count;
                let behavior =
                    log.finish(&name, filter)?.map(|behavior| damaged(behavior, &name, damage));
                Ok(Outcome { behavior, kind: SourceKind::Audit, lines, unread_lines })
            }
        }
    }

    fn read_archive(&mut self, text: Text<'_, '_>) -> Result<Outcome> {
        const EXPORT: &str = "make it with `docker export $(docker create IMAGE) > image.tar`";
        let Text { stream: Stream { mut reader, meter, .. }, file, progress, .. } = text;
        // The reader's own message may quote bytes of the archive.
        let lines = self
            .image
            .read_archive(&mut reader, &mut self.members, &mut || progress.at(meter.bytes()));
        let lines = lines.map_err(|_| {
            Error::new("the tar archive is truncated or damaged", EXPORT).in_file(&file.name)
        })?;
        if self.image.is_saved_image() {
            return Err(Error::new(
                "this holds an image's layers (`docker save`), not its files",
                EXPORT,
            )
            .in_file(&file.name));
        }
        Ok(Outcome {
            behavior: Some(Behavior::default()),
            kind: SourceKind::Listing,
            lines,
            unread_lines: 0,
        })
    }

    fn finish(self) -> Behavior {
        const MOST_NAMED: usize = 5;
        let Self { context, mut image, members, mut behavior, traced, passed_over } = self;
        egress::conclude(&mut behavior);
        writes::conclude(&mut behavior, &mut image);
        let life = &behavior.life;
        behavior.code = members.code(&mut image.tree, life.programs.keys(), life.code_files.keys());
        behavior.user = context.stated.user.or(behavior.user);
        behavior.group = context.stated.group.or(behavior.group);
        let other_users = behavior.user.zip(context.deployed.user);
        let mut remark =
            |axis, text| behavior.remarks.push(Remark { axis, text, citations: Vec::new() });
        if let Some((recorded, deployed)) = other_users
            && recorded != deployed
            && context.stated.user.is_none()
        {
            remark(
                None,
                format!(
                    "The workload was recorded as uid {recorded}, and the baseline runs it as uid {deployed}. The profile is made for the first: record as the second, or state `runtime: {{user: {deployed}}}`."
                ),
            );
        }
        if !passed_over.is_empty() {
            let more = if passed_over.len() > MOST_NAMED { " and more" } else { "" };
            let names = passed_over[..passed_over.len().min(MOST_NAMED)].join(", ");
            remark(
                None,
                format!("Passed over, as they are not evidence or lie too deep: {names}{more}."),
            );
        }
        if image.tree.has_folded {
            remark(
                Some(Axis::Filesystem),
                format!(
                    "The traces name more paths than are kept ({MOST_TRACED_PATHS}), so later ones count as their directory."
                ),
            );
        }
        if !traced.is_empty() && !image.has_capabilities {
            remark(Some(Axis::Capabilities), "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`.".into());
        }
        if let [Source { name, .. }, ..] = &behavior.sources[..]
            && behavior.sources.iter().all(|source| source.kind == SourceKind::Listing)
        {
            let what = format!("{name} lists files, and no evidence shows the workload running.");
            behavior.gaps.push(gap(
                what,
                format!("Add a trace: {}.", coverage::RECORD),
                coverage::EVERY_AXIS,
            ));
        }
        behavior
    }
}

fn trace_outcome(trace: Trace<'_>, name: &str, lines: u64, damage: Damage) -> Outcome {
    let unread_lines = trace.unread.count;
    Outcome { behavior: trace.finish(name, damage), kind: SourceKind::Trace, lines, unread_lines }
}

fn damaged(mut behavior: Behavior, name: &str, damage: Damage) -> Behavior {
    behavior.gaps.extend(coverage::damage_gaps(name, damage));
    behavior.settled = coverage::settled(&behavior.gaps);
    behavior
}

/// One file about to be read.
struct Text<'a, 'p> {
    stream: Stream,
    file: Arc<CitedFile>,
    shape: Shape,
    progress: &'a mut Progress<'p>,
}

impl Text<'_, '_> {
    /// Returns the number of lines.
    fn each_line(self, mut visit: impl FnMut(&[u8], Place<'_>)) -> Result<(u64, Damage)> {
        let Self { stream: Stream { reader, meter, is_plain, .. }, file, shape, progress } = self;
        let (mut line, mut landmarks) = (0, Vec::new());
        let damage = Blocks::new(reader, BLOCK_BYTES).for_each(|block| {
            if is_plain && block.offset / LANDMARK_BYTES > landmarks.len() as u64 {
                landmarks.push((line + 1, block.offset));
            }
            for raw in stream::lines(block.text()) {
                line += 1;
                let stripped;
                let raw = if shape.has_log_prefix {
                    stripped = log_prefix::strip(raw);
                    &stripped
                } else {
                    log_prefix::without_mark(raw)
                };
                visit(raw, Place { file: &file, line });
            }
            progress.at(meter.bytes());
        });
        file.landmarks.get_or_init(|| landmarks);
        Ok((line, damage.map_err(|error| Error::reading(&file.name, &error))?))
    }
}
