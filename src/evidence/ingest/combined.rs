//! All the sources read so far, and what can only be said once the last is in.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Arch, Syscall};
use crate::evidence::code::Members;
use crate::evidence::gaps::{EVERY_AXIS, RECORD, gap};
use crate::evidence::listing::Image;
use crate::evidence::newest::{Newest, has_marks};
use crate::evidence::readers::Answers;
use crate::evidence::summary::{Premises, Summary};
use crate::evidence::tree::{Inode, MOST_TRACED_PATHS, NodeId, Origin};
use crate::evidence::{Behavior, Context, Gap, Remark, SourceKind, egress, life, writes};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Axis};

pub struct Combined<'a> {
    pub context: &'a Context,
    pub image: Image,
    pub members: Members,
    pub answers: Answers,
    pub behavior: Behavior,
    pub premises: Premises,
    /// The calls whose arguments some trace shows.
    pub traced: BTreeSet<Syscall>,
    /// Whether a trace itself was read, and not only its summary.
    pub has_raw_trace: bool,
    pub passed_over: Vec<String>,
    /// One for each damaged trace.
    pub damaged: Vec<Gap>,
    /// For each architecture, the name of its first source. None once a source covers all its calls.
    architectures: BTreeMap<Arch, Option<String>>,
    /// The symlinks that summaries know of.
    links: BTreeMap<AbsPath, AbsPath>,
    /// The programs and libraries for which a summary holds the code.
    described: BTreeSet<AbsPath>,
    /// Where a summary's premises are not the request's.
    outdated: Vec<Gap>,
    /// What the traces beside a summary show, and whether they hold a whole run of its main program.
    newest: (Newest, bool),
    main_program: Option<AbsPath>,
}

impl<'a> Combined<'a> {
    pub fn new(context: &'a Context, passed_over: Vec<String>) -> Self {
        Self {
            context,
            image: Image::default(),
            members: Members::default(),
            answers: Answers::default(),
            behavior: Behavior::default(),
            premises: Premises::default(),
            traced: BTreeSet::new(),
            has_raw_trace: false,
            passed_over,
            damaged: Vec::new(),
            architectures: BTreeMap::new(),
            links: context.directory_links.clone(),
            described: BTreeSet::new(),
            outdated: Vec::new(),
            newest: Default::default(),
            main_program: None,
        }
    }

    pub fn add_summary(&mut self, summary: Summary, name: String) {
        let Summary { mut behavior, premises } = summary;
        if behavior.sources.iter().any(|source| source.kind == SourceKind::Trace) {
            self.traced.extend(behavior.calls.keys());
        }
        if !behavior.code.files.is_empty() {
            self.described.extend(behavior.life.code_files.keys().cloned());
        }
        // They belong to the recording that set the marks.
        if has_marks(&mut behavior) {
            self.behavior.life.new_volumes = std::mem::take(&mut behavior.life.new_volumes);
        }
        let main = behavior.life.main_run();
        self.main_program = self.main_program.take().or_else(|| main?.program.clone());
        self.links.append(&mut behavior.directory_links);
        self.outdated.extend(premises.gaps(&name, self.context));
        self.premises.merge(premises);
        self.merge(behavior, name);
    }

    /// The trace of a health check or a backup alone is no new recording of the workload.
    pub fn note_newest(&mut self, trace: &mut Behavior, is_whole: bool) {
        let Some(main) = &self.main_program else { return };
        let (newest, has_main) = &mut self.newest;
        *has_main |=
            is_whole && trace.life.endings.iter().any(|run| run.program.as_ref() == Some(main));
        newest.add(trace);
    }

    pub fn merge(&mut self, behavior: Behavior, name: String) {
        for arch in behavior.arch.into_iter().flat_map(Arch::each) {
            let partial = self.architectures.entry(arch).or_insert_with(|| Some(name.clone()));
            partial.take_if(|_| behavior.settled.contains(&Axis::Seccomp));
        }
        self.behavior.merge(behavior);
    }

    /// Each architecture makes its own calls, so a whole recording of one cannot complete the other's.
    pub fn check_architectures(&self) -> Result<()> {
        let partial =
            self.architectures.iter().find_map(|(arch, name)| Some((arch, name.as_ref()?)));
        let Some((arch, name)) = partial.filter(|_| self.architectures.len() > 1) else {
            return Ok(());
        };
        let problem = format!(
            "the evidence is from two architectures, and none shows all the calls on {arch}"
        );
        let remedy = format!("leave this file out, or record on an {arch} machine with {RECORD}");
        Err(Error::new(problem, remedy).in_file(name))
    }

    /// A summary's symlinks stand in for its listing when more recordings are read beside it.
    pub fn end_listings(&mut self, has_recordings: bool) {
        let mut links = std::mem::take(&mut self.links);
        let listed = self.image.directory_links();
        let tree = &mut self.image.tree;
        for (link, target) in links.iter().filter(|_| has_recordings) {
            let node = tree.walk(NodeId::ROOT, NodeId::ROOT, link.as_str().as_bytes(), false);
            if tree.inode(node).origin == Origin::Unknown {
                let kind = tree.link_to(target.as_str().as_bytes());
                tree.set_lasting(node, Inode { origin: Origin::Listed, kind, ..Inode::default() });
            }
        }
        tree.seal();
        links.extend(listed);
        self.behavior.directory_links = links;
    }

    /// Builds the summary. Conclusions that depend on the request are left until the summary is read.
    pub fn into_summary(mut self) -> Result<Summary> {
        // A summary would outlive the file, and hide that a part of the workload's life is missing.
        if let Some(Gap { what, remedy, .. }) = self.damaged.first() {
            return Err(Error::new(what.trim_end_matches('.'), remedy.trim_end_matches('.')));
        }
        self.conclude();
        if let (newest, true) = &mut self.newest {
            newest.new_volumes = self.image.new_volumes();
            newest.mark(&mut self.behavior);
        } else if !has_marks(&mut self.behavior) {
            self.behavior.life.new_volumes = self.image.new_volumes();
        }
        self.behavior.user = self.behavior.user.or(self.context.stated.user);
        self.behavior.group = self.behavior.group.or(self.context.stated.group);
        Ok(Summary { behavior: self.behavior, premises: self.premises })
    }

    pub fn into_behavior(mut self) -> Behavior {
        // The other files may show no more than a health check, so they cannot stand in for it.
        if !self.damaged.is_empty() {
            let sources = self.behavior.sources;
            return Behavior { sources, gaps: self.damaged, ..Behavior::default() };
        }
        self.conclude();
        let Self { context: Context { stated, deployed, .. }, mut behavior, outdated, .. } = self;
        if let Some((recorded, deployed)) = behavior.user.zip(deployed.user)
            && recorded != deployed
            && stated.user.is_none()
        {
            let text = format!(
                "The workload was recorded as uid {recorded}, and the baseline runs it as uid {deployed}. \
                The profile is made for the first: record as the second, or state `runtime: {{user: {deployed}}}`."
            );
            behavior.remark(None, text);
        }
        behavior.user = stated.user.or(behavior.user);
        behavior.group = stated.group.or(behavior.group);
        if let [first, ..] = &behavior.sources[..]
            && behavior.sources.iter().all(|source| source.kind == SourceKind::Listing)
        {
            let what =
                format!("{} lists files, and no evidence shows the workload running.", first.name);
            behavior.gaps.push(gap(what, format!("Add a trace: {RECORD}."), EVERY_AXIS));
        }
        behavior.settled.retain(|axis| outdated.iter().all(|gap| !gap.unsettles.contains(axis)));
        behavior.gaps.extend(outdated);
        behavior
    }

    fn conclude(&mut self) {
        const MOST_NAMED: usize = 5;
        self.answers.name_contacts(&mut self.behavior);
        egress::conclude(&mut self.behavior);
        writes::conclude(&mut self.behavior, &mut self.image);
        life::find_folders(&mut self.behavior, &self.image, self.context);
        let Behavior { life, writes, .. } = &mut self.behavior;
        life.locked_files.retain(|file| !file.ancestors().any(|above| writes.contains_key(above)));
        self.add_code();
        let Self { behavior, image, passed_over, .. } = self;
        if !passed_over.is_empty() {
            let more = if passed_over.len() > MOST_NAMED { " and more" } else { "" };
            let names = passed_over[..passed_over.len().min(MOST_NAMED)].join(", ");
            behavior.remark(
                None,
                format!("Passed over, as they are not evidence or lie too deep: {names}{more}."),
            );
        }
        if image.tree.has_folded {
            let text = format!(
                "The traces name more paths than are kept ({MOST_TRACED_PATHS}), \
                so later ones count as their directory."
            );
            behavior.remark(Some(Axis::Filesystem), text);
        }
        if self.has_raw_trace && !image.has_capabilities {
            let text = "No evidence shows file capabilities, and a program that carries one does not start once \
                it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`.";
            behavior.remark(Some(Axis::Capabilities), text.into());
        }
        let mut told = BTreeSet::new();
        behavior.remarks.retain(|remark| told.insert(remark.text.clone()));
    }

    /// Adds the code of each file that ran.
    /// A file that the image lacks counts as unread, so that the margin is not cut on partial information.
    fn add_code(&mut self) {
        let Behavior { life, code, .. } = &mut self.behavior;
        if self.members.is_empty() && code.files.is_empty() {
            return;
        }
        let tree = &mut self.image.tree;
        // A program of an earlier image keeps what its summary says of it.
        let is_wanted =
            |path: &&AbsPath| self.members.holds(tree, path) || !self.described.contains(*path);
        let files: Vec<_> = life.code_files.keys().filter(is_wanted).collect();
        code.merge(self.members.code(tree, files, life.programs.keys()));
        if !self.members.is_empty() {
            life.idle_programs = Some(self.members.programs_beside(tree, code));
        }
    }
}

impl Behavior {
    fn remark(&mut self, axis: Option<Axis>, text: String) {
        self.remarks.push(Remark { axis, text, citations: Vec::new() });
    }
}
