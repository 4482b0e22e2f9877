//! Reads each source by its kind, and adds what it shows to the whole.

mod combined;
mod feed;

use self::combined::Combined;
use self::feed::{Feed, Progress};
use super::audit::AuditLog;
use super::blocks::Damage;
use super::gather::shape::{Format, WHAT_IS_EVIDENCE};
use super::gather::{self, Files, Input};
use super::kernel::Machine;
use super::names_only::{self, CallTable};
use super::readers::{self, Observed, Readers};
use super::stream::Stream;
use super::summary::{Premises, Summary};
use super::trace::Trace;
use super::unread::Unread;
use super::{Behavior, Context, Ending, Source, SourceKind, Verbatim, gaps, per_task};
use crate::input::{Error, NamedFile, Result, Text};

/// Reads and merges files and folders, telling each kind from its content.
/// `progress` gets the bytes read so far and, where known, the bytes in all.
pub fn read(
    files: &[NamedFile],
    context: &Context,
    progress: &mut dyn FnMut(u64, Option<u64>),
) -> Result<Behavior> {
    Ok(read_all(files, context, progress)?.into_behavior())
}

/// The same evidence as the text of a summary.
pub fn distill(
    files: &[NamedFile],
    context: &Context,
    progress: &mut dyn FnMut(u64, Option<u64>),
) -> Result<String> {
    read_all(files, context, progress)?.into_summary()?.write()
}

fn read_all<'a>(
    files: &[NamedFile],
    context: &'a Context,
    report: &mut dyn FnMut(u64, Option<u64>),
) -> Result<Combined<'a>> {
    let gathered = gather::gather(files)?;
    let mut progress = Progress { done: 0, total: gathered.bytes, report };
    let mut whole = Combined::new(context, gathered.passed_over);
    let (listings, recordings): (Vec<_>, Vec<_>) =
        gathered.inputs.into_iter().partition(|input| input.shape.format < Format::Trace);
    listings.into_iter().try_for_each(|input| whole.read(input, &mut progress))?;
    whole.end_listings(!recordings.is_empty());
    recordings.into_iter().try_for_each(|input| whole.read(input, &mut progress))?;
    whole.check_architectures()?;
    Ok(whole)
}

/// What came of one source. No behavior if it held no evidence after all.
struct SourceResult {
    behavior: Option<Behavior>,
    kind: SourceKind,
    lines: u64,
    unread_lines: u64,
}

impl Combined<'_> {
    fn read(&mut self, input: Input, progress: &mut Progress<'_>) -> Result<()> {
        let Input { name, shape, files, is_named } = input;
        let (outcome, sha256, bytes, head) = match files {
            Files::One(file, stream) => {
                let stream = stream.map_or_else(|| gather::open(&file), Ok)?;
                let (meter, head) = (stream.meter.clone(), stream.head.clone());
                if shape.format == Format::Distilled {
                    self.add_summary(
                        Summary::read(&Text::from_reader(&name, stream.reader)?.without_fences())?,
                        name,
                    );
                    return Ok(());
                }
                let feed = Feed { stream, file: gather::cited(&file), shape, progress };
                let outcome = self.read_file(feed).map_err(|error| error.in_file(&name))?;
                (outcome, meter.sha256(), meter.bytes(), head)
            }
            Files::PerTask(files) => {
                let mut trace = Trace::new(Machine::new(&mut self.image, self.context));
                let totals = per_task::read(&files, &mut trace, &mut |bytes| progress.at(bytes))?;
                let outcome = trace_outcome(trace, &name, totals.lines, totals.damage);
                (outcome, totals.sha256(), totals.bytes, Default::default())
            }
        };
        progress.done += bytes;
        let SourceResult { behavior, kind, lines, unread_lines } = outcome;
        match behavior {
            Some(behavior) => {
                self.add(behavior, Source { name, kind, sha256, lines, unread_lines });
                Ok(())
            }
            None if is_named => {
                let problem =
                    "this is not evidence: no line is a call, an audit record or a listed file";
                let error = readers::refusal(&head)
                    .unwrap_or_else(|| Error::new(problem, WHAT_IS_EVIDENCE));
                Err(error.in_file(name))
            }
            None => {
                self.passed_over.push(name);
                Ok(())
            }
        }
    }

    fn add(&mut self, mut behavior: Behavior, source: Source) {
        if source.is_damaged() {
            self.damaged.append(&mut behavior.gaps);
        } else if source.kind == SourceKind::Trace {
            self.traced.extend(behavior.calls.keys());
            self.has_raw_trace |= !behavior.calls.is_empty();
        } else if !readers::records_capabilities(source.kind) {
            let Context { stated, deployed, .. } = self.context;
            let user = stated.user.or(self.behavior.user).or(behavior.user).or(deployed.user);
            names_only::suggest(&mut behavior, &self.traced, user);
        }
        if source.kind != SourceKind::Listing && source.kind != readers::COLLECTED {
            self.premises.merge(Premises::of(&behavior, self.context));
        }
        let is_whole = source.kind == SourceKind::Trace
            && gaps::EVERY_AXIS.iter().all(|axis| behavior.settled.contains(axis))
            && !behavior.life.endings.iter().all(Ending::has_died);
        if let Some(build) = self.context.build.as_ref().filter(|_| is_whole) {
            let hashes = build.witness.iter().chain([&source.sha256]).cloned().map(Verbatim);
            behavior.builds.insert(Verbatim(build.name.clone()), hashes.collect());
        }
        behavior.recorded_as.extend(self.context.recorded_as.clone().map(Verbatim));
        self.note_newest(&mut behavior, is_whole);
        let name = source.name.clone();
        behavior.sources.push(source);
        self.merge(behavior, name);
    }

    fn read_file(&mut self, feed: Feed<'_, '_>) -> Result<SourceResult> {
        let name = feed.file.name.clone();
        match feed.shape.format {
            Format::Archive => self.read_archive(feed),
            Format::Listing | Format::Capabilities => self.read_listing(feed, &name),
            Format::Trace => {
                let mut trace = Trace::new(Machine::new(&mut self.image, self.context));
                let file = feed.file.clone();
                let (lines, damage) = feed.replay(&mut trace)?;
                file.is_mixed.get_or_init(|| trace.is_mixed);
                Ok(trace_outcome(trace, &name, lines, damage))
            }
            Format::Summary => {
                let mut table = CallTable::default();
                let (lines, damage) =
                    feed.each_line(|line, place| table.read_line(line.trim_ascii(), place))?;
                let unread_lines = table.unread.count;
                let behavior = table.finish(&name).map(|behavior| damaged(behavior, &name, damage));
                Ok(SourceResult { behavior, kind: SourceKind::Summary, lines, unread_lines })
            }
            Format::Tool(recorder) => self.read_log(feed, &name, Readers::of_file(recorder)),
            Format::Audit | Format::Unknown | Format::Distilled => {
                self.read_log(feed, &name, Readers::of_log())
            }
        }
    }

    /// SECCOMP records, and whatever `readers` find beside them.
    fn read_log(
        &mut self,
        feed: Feed<'_, '_>,
        name: &str,
        mut readers: Readers,
    ) -> Result<SourceResult> {
        let filter = &self.context.audit;
        let mut log = AuditLog::default();
        let (tree, earlier) = (&mut self.image.tree, &self.behavior);
        let mut seen = Observed::new(name, self.context, earlier, tree, &mut self.answers);
        let mut failure = None;
        let (lines, damage) = feed.each_line(|line, place| {
            if !seen.is_collected {
                log.read_line(line, filter, place);
            }
            failure = failure.take().or_else(|| readers.read_line(line, place, &mut seen).err());
        })?;
        let unread_lines = log.unread.count + seen.unread.count;
        let mut behavior = log.finish(name, filter)?;
        seen.is_audit_log = behavior.is_some();
        let tool = failure.map_or_else(|| readers.finish(&mut seen), Err)?;
        let kind = tool.filter(|_| !seen.is_audit_log).unwrap_or(SourceKind::Audit);
        if tool.is_some() || seen.is_audit_log {
            behavior.get_or_insert_default().merge(seen.finish()?);
        }
        let behavior = behavior.map(|behavior| damaged(behavior, name, damage));
        Ok(SourceResult { behavior, kind, lines, unread_lines })
    }

    fn read_listing(&mut self, feed: Feed<'_, '_>, name: &str) -> Result<SourceResult> {
        let mut unread = Unread::default();
        self.image.is_overlaid = self.image.has_owners;
        let (lines, damage) = feed.each_line(|line, place| {
            if !self.image.read_line(line.trim_ascii()) {
                unread.note(place, false);
            }
        })?;
        if damage.cut_archive {
            return Err(Error::new("the compressed file is truncated", "copy it again"));
        }
        let behavior =
            Behavior { remarks: unread.remark(name).into_iter().collect(), ..Behavior::default() };
        Ok(SourceResult {
            behavior: Some(behavior),
            kind: SourceKind::Listing,
            lines,
            unread_lines: unread.count,
        })
    }

    fn read_archive(&mut self, feed: Feed<'_, '_>) -> Result<SourceResult> {
        const EXPORT: &str = "make it with `docker export $(docker create IMAGE) > image.tar`";
        let Feed { stream: Stream { mut reader, meter, .. }, progress, .. } = feed;
        let lines = self
            .image
            .read_archive(&mut reader, &mut self.members, &mut || progress.at(meter.bytes()));
        // The reader's own message may quote bytes of the archive.
        let lines =
            lines.map_err(|_| Error::new("the tar archive is truncated or damaged", EXPORT))?;
        if self.image.is_saved_image() {
            return Err(Error::new(
                "this holds an image's layers (`docker save`), not its files",
                EXPORT,
            ));
        }
        Ok(SourceResult {
            behavior: Some(Behavior::default()),
            kind: SourceKind::Listing,
            lines,
            unread_lines: 0,
        })
    }
}

fn trace_outcome(trace: Trace<'_>, name: &str, lines: u64, damage: Damage) -> SourceResult {
    let (behavior, unread_lines) = match trace.harms.gap() {
        Some(gap) => (Some(Behavior { gaps: vec![gap], ..Behavior::default() }), lines),
        None => {
            let unread_lines = trace.unread.count;
            (trace.finish(name, damage), unread_lines)
        }
    };
    SourceResult { behavior, kind: SourceKind::Trace, lines, unread_lines }
}

fn damaged(mut behavior: Behavior, name: &str, damage: Damage) -> Behavior {
    let gaps: Vec<_> = gaps::damage_gaps(name, damage).collect();
    behavior.settled = &behavior.settled & &gaps::settled(&gaps);
    behavior.gaps.extend(gaps);
    behavior
}
