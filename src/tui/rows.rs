//! Which rows a view lists. A row only names its subject; its text is made when it is drawn.

use std::collections::BTreeSet;
use std::fmt::Write;

use memchr::memmem::Finder;
use strum::IntoEnumIterator;

use super::overview::Overview;
use super::tab::View;
use crate::baseline::Setting;
use crate::catalog::{Family, Syscall};
use crate::derive::phrases::list;
use crate::derive::{
    CallGrant, Cause, Conflict, Coverage, Item, ItemId, MarginPart, Note, PhaseCoverage, Process,
    UnwrittenFolder,
};
use crate::evidence::Citation;
use crate::posture::Axis;
use crate::review::{Briefing, Consequence, Status};
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    /// By its position in the proposal.
    Item(usize),
    /// A set of the margin, by its name.
    Set(&'static str),
    Family(Family),
    Call(Syscall),
    /// A capability, host or path of the baseline that no item names.
    Unneeded(Box<ItemId>),
    /// Whatever an axis does not list: other calls, other hosts, the root.
    Rest(Axis),
    NoNewPrivileges,
    Overview(Axis),
    Target,
    Risk,
    Inputs,
    /// Each of these by its position in its list.
    Phase(usize),
    Folder(usize),
    Process(usize),
    Gone(usize),
    Conflict(usize),
    Note(usize),
}

impl Row {
    /// Of its item, in the proposal.
    pub fn position(&self) -> Option<usize> {
        if let Self::Item(position) = self { Some(*position) } else { None }
    }
}

/// What narrows or widens the list.
#[derive(Clone, Debug, Default)]
pub struct Lens {
    pub filter: String,
    pub only_differences: bool,
    pub unfolded: BTreeSet<Family>,
}

/// The review as the screen reads it.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub workspace: &'a Workspace,
    pub overview: &'a Overview,
}

impl<'a> Model<'a> {
    pub fn rows(self, view: View, lens: &Lens) -> Vec<Row> {
        let mut rows = match view {
            View::Axis(axis) => self.axis_rows(axis, lens),
            View::Overview => self.overview_rows(),
            View::Behavior => {
                let mut rows = Vec::from_iter(self.item_rows(view));
                // The alarms come first.
                rows.sort_by_key(|row| {
                    self.item(row).is_some_and(|(item, _)| item.alarms.is_empty())
                });
                rows.extend((0..self.workspace.proposal().processes.len()).map(Row::Process));
                rows
            }
            View::Coverage => {
                let Coverage { phases, folders } = &self.workspace.proposal().coverage;
                (self.item_rows(view).chain((0..phases.len()).map(Row::Phase)))
                    .chain((0..folders.len()).map(Row::Folder))
                    .collect()
            }
        };
        if lens.only_differences {
            rows.retain(|row| self.differs(row));
        }
        let filter = lens.filter.to_lowercase();
        let words: Vec<_> = filter.split_whitespace().map(Finder::new).collect();
        if !words.is_empty() {
            let mut text = String::new();
            rows.retain(|row| {
                self.write_search_text(row, &mut text);
                words.iter().all(|word| word.find(text.as_bytes()).is_some())
            });
        }
        rows
    }

    pub fn items_in_screen_order(self) -> Vec<usize> {
        View::in_turn().flat_map(|view| self.items_of(view)).collect()
    }

    /// Their positions, in the order in which the view lists them.
    fn items_of(self, view: View) -> Vec<usize> {
        let items = &self.workspace.proposal().items;
        // Items are in id order, so a view's grants are all together. The few after them are mixed.
        let end = items.partition_point(|item| item.id.is_grant());
        let start_of =
            |place| items[..end].partition_point(|item| View::of(&item.id).place() < place);
        let others = (end..items.len()).filter(|at| View::of(&items[*at].id) == view);
        let mut positions: Vec<_> =
            (start_of(view.place())..start_of(view.place() + 1)).chain(others).collect();
        if view == View::Axis(Axis::Seccomp) {
            // These two go last, next to the calls that they hold.
            positions.sort_by_key(|at| matches!(items[*at].id, ItemId::Allowlist | ItemId::Margin));
        }
        positions
    }

    fn item_rows(self, view: View) -> impl Iterator<Item = Row> {
        self.items_of(view).into_iter().map(Row::Item)
    }

    fn axis_rows(self, axis: Axis, lens: &Lens) -> Vec<Row> {
        let proposal = self.workspace.proposal();
        let posture = &proposal.baseline.posture;
        let mut rows: Vec<_> = self.item_rows(View::Axis(axis)).collect();
        let listed: Vec<_> = match axis {
            Axis::Seccomp => {
                rows.extend(self.sets().iter().map(|set| Row::Set(set.name)));
                rows.extend(self.family_rows(lens));
                Vec::new()
            }
            Axis::Capabilities => posture.capabilities.iter().map(ItemId::Capability).collect(),
            Axis::Egress => posture.egress.destinations().cloned().map(ItemId::Host).collect(),
            Axis::Filesystem => {
                posture.filesystem.writable_paths.iter().cloned().map(ItemId::Path).collect()
            }
        };
        let unneeded = listed.into_iter().filter(|id| proposal.item(id).is_none());
        rows.extend(unneeded.map(|id| Row::Unneeded(Box::new(id))));
        match axis {
            Axis::Capabilities if proposal.item(&ItemId::NewPrivileges).is_some() => {}
            Axis::Capabilities => rows.push(Row::NoNewPrivileges),
            _ => rows.push(Row::Rest(axis)),
        }
        rows
    }

    /// Families with granted calls come first. A filter looks into every family.
    fn family_rows(self, lens: &Lens) -> Vec<Row> {
        let Overview { baseline_calls, granted_calls, .. } = self.overview;
        let families = |calls: &BTreeSet<Syscall>| -> BTreeSet<_> {
            calls.iter().map(|call| call.family()).collect()
        };
        let (granted, allowed_today) = (families(granted_calls), families(baseline_calls));
        let mut rows = Vec::new();
        for family in granted.iter().chain(allowed_today.difference(&granted)) {
            rows.push(Row::Family(*family));
            if lens.unfolded.contains(family) || !lens.filter.trim().is_empty() {
                rows.extend(self.calls_in(*family).into_iter().map(Row::Call));
            }
        }
        rows
    }

    /// Those that either side allows: the granted first, and within each part the sensitive first.
    pub fn calls_in(self, family: Family) -> Vec<Syscall> {
        let Overview { baseline_calls, granted_calls, .. } = self.overview;
        let mut calls: Vec<_> = baseline_calls
            .union(granted_calls)
            .copied()
            .filter(|call| call.family() == family)
            .collect();
        calls.sort_by_cached_key(|call| (!granted_calls.contains(call), !call.is_sensitive()));
        calls
    }

    fn overview_rows(self) -> Vec<Row> {
        (Axis::iter().map(Row::Overview))
            .chain([Row::Target, Row::Risk])
            .chain(self.item_rows(View::Overview))
            .chain((0..self.workspace.assessment().gone.len()).map(Row::Gone))
            .chain((0..self.workspace.proposal().conflicts.len()).map(Row::Conflict))
            .chain((0..self.notes().count()).map(Row::Note))
            .chain([Row::Inputs])
            .collect()
    }

    fn sets(self) -> &'a [MarginPart] {
        self.workspace.proposal().item(&ItemId::Margin).map_or(&[], |margin| &margin.parts)
    }

    pub fn set(self, name: &str) -> Option<&'a MarginPart> {
        self.sets().iter().find(|set| set.name == name)
    }

    pub fn phase(self, position: usize) -> Option<&'a PhaseCoverage> {
        self.workspace.proposal().coverage.phases.get(position)
    }

    pub fn folder(self, position: usize) -> Option<&'a UnwrittenFolder> {
        self.workspace.proposal().coverage.folders.get(position)
    }

    pub fn process(self, position: usize) -> Option<&'a Process> {
        self.workspace.proposal().processes.get(position)
    }

    pub fn briefing(self) -> &'a Briefing {
        self.overview.briefing(self.workspace)
    }

    /// The acts behind the row, each with its program.
    pub fn causes(self, row: &Row) -> &'a [Cause] {
        match row {
            Row::Process(position) => self.process(*position).map_or(&[], |process| &process.acts),
            _ => self.item(row).map_or(&[], |(item, _)| &item.by),
        }
    }

    pub fn notes(self) -> impl Iterator<Item = &'a Note> {
        self.workspace.assessment().notes.iter().chain(&self.workspace.proposal().notes)
    }

    pub fn item(self, row: &Row) -> Option<(&'a Item, Status)> {
        if let Row::Item(position) = row { self.workspace.item_at(*position) } else { None }
    }

    /// The item that brings the call in, and on what terms.
    pub fn grant_of(self, call: Syscall) -> Option<(&'a Item, &'a CallGrant)> {
        self.workspace.proposal().items.iter().find_map(|item| {
            item.calls().find(|(known, _)| *known == call).map(|(_, grant)| (item, grant))
        })
    }

    pub fn citations(self, row: &Row) -> &'a [Citation] {
        let citations = match row {
            Row::Call(call) => self.grant_of(*call).map(|(_, grant)| &grant.seen.citations),
            Row::Note(position) => self.notes().nth(*position).map(|one| &one.citations),
            Row::Set(name) => self.set(name).map(|set| &set.seen.citations),
            Row::Phase(position) => self.phase(*position).map(|phase| &phase.citations),
            _ => self.item(row).map(|(item, _)| &item.seen.citations),
        };
        citations.map_or(&[], Vec::as_slice)
    }

    pub fn consequence(self, item: &'a Item) -> Consequence<'a> {
        self.workspace.assessment().consequence(item, self.workspace.proposal())
    }

    /// The text of a row that is a plain sentence, not a comparison of baseline and proposal.
    pub fn remark(self, row: &Row) -> Option<String> {
        match row {
            Row::Gone(position) => self.workspace.assessment().gone.get(*position).cloned(),
            Row::Conflict(position) => self.workspace.proposal().conflicts.get(*position).cloned(),
            Row::Note(position) => self.notes().nth(*position).map(Note::to_string),
            _ => None,
        }
    }

    /// The status, with "new" for what is pending since the last sign-off, and "expired".
    pub fn status_word(self, position: usize) -> &'static str {
        match self.workspace.assessment().standings.get(position) {
            Some(standing) if standing.is_new && standing.status == Status::Pending => "new",
            Some(standing) if standing.expired.is_some() && standing.status == Status::Stale => {
                "expired"
            }
            Some(standing) => standing.status.into(),
            None => "",
        }
    }

    /// Whether the baseline names this very grant, not merely something wider.
    pub fn baseline_lists(self, id: &ItemId) -> bool {
        let baseline = &self.workspace.proposal().baseline;
        match id {
            ItemId::Call(call) => self.overview.baseline_calls.contains(call),
            ItemId::Capability(capability) => baseline.posture.capabilities.contains(*capability),
            ItemId::NewPrivileges => !baseline.no_new_privileges,
            ItemId::Host(host) => baseline.posture.egress.destinations().any(|known| known == host),
            ItemId::Path(path) => baseline.posture.filesystem.writable_paths.contains(path),
            ItemId::Allowlist
            | ItemId::Margin
            | ItemId::Lookup(_)
            | ItemId::Unrecorded(_)
            | ItemId::Gap(_)
            | ItemId::Behavior(_)
            | ItemId::Alarm(_)
            | ItemId::SignOff => false,
        }
    }

    fn differs(self, row: &Row) -> bool {
        let Overview { baseline_calls, granted_calls, .. } = self.overview;
        let call_differs =
            |call: &Syscall| baseline_calls.contains(call) != granted_calls.contains(call);
        let baseline = &self.workspace.proposal().baseline;
        match row {
            Row::Item(_) => {
                self.item(row).is_some_and(|(item, status)| match status.is_granted() {
                    true => is_forbidden_today(item) || !self.baseline_lists(&item.id),
                    false => !is_forbidden_today(item),
                })
            }
            Row::Family(family) => self.calls_in(*family).iter().any(call_differs),
            Row::Call(call) => call_differs(call),
            Row::Rest(axis) => self.baseline_allows_the_rest(*axis),
            Row::NoNewPrivileges => !baseline.no_new_privileges,
            _ => true,
        }
    }

    pub fn baseline_allows_the_rest(self, axis: Axis) -> bool {
        match axis {
            Axis::Seccomp => self.workspace.proposal().baseline.posture.seccomp.default.lets_run(),
            _ => self.overview.extents(axis, self.workspace)[0].size.is_none(),
        }
    }

    /// In lower case, into a buffer that ten thousand rows share.
    fn write_search_text(self, row: &Row, text: &mut String) {
        text.clear();
        // Writing to a string cannot fail.
        let _ = match row {
            Row::Item(position) => self.item(row).map_or(Ok(()), |(item, status)| {
                let open = if status.is_open() { "open" } else { "" };
                text.extend([status.into(), " ", self.status_word(*position), " ", open, " "]);
                text.push_str(if item.is_unseen() { "seen earlier " } else { "" });
                text.push_str(if item.id == ItemId::Margin { "related calls " } else { "" });
                write!(text, "{} {}", item.basis, item.id)
            }),
            Row::Family(family) => write!(text, "{family}"),
            Row::Process(position) => (self.process(*position))
                .map_or(Ok(()), |one| write!(text, "{} {}", one.program, one.summary())),
            Row::Set(name) => self
                .set(name)
                .map_or(Ok(()), |set| write!(text, "related calls {name} {}", list(&set.calls))),
            Row::Phase(position) => (self.phase(*position))
                .map_or(Ok(()), |one| write!(text, "{} {} {}", one.phase, one.showing, one.what)),
            Row::Folder(position) => (self.folder(*position))
                .map_or(Ok(()), |one| write!(text, "{} not written {}", one.path, one.what())),
            Row::Call(call) => {
                let basis = self.grant_of(*call).map(|(_, grant)| grant.basis.to_string());
                let basis = basis.as_deref().unwrap_or("dropped");
                write!(text, "{call} {} {} {basis}", call.family(), call.meaning())
            }
            Row::Unneeded(id) => write!(text, "{id} dropped"),
            Row::NoNewPrivileges => write!(text, "no-new-privileges"),
            Row::Rest(_) => Ok(()),
            _ => write!(text, "{row:?} {}", self.remark(row).unwrap_or_default()),
        };
        if text.is_ascii() { text.make_ascii_lowercase() } else { *text = text.to_lowercase() }
    }
}

pub fn is_forbidden_today(item: &Item) -> bool {
    matches!(item.conflict, Some(Conflict::Baseline(_)))
}

/// The baseline's row for an item.
pub fn setting_of(id: &ItemId) -> Option<Setting> {
    Some(match id {
        ItemId::Allowlist | ItemId::Margin => Setting::Axis(Axis::Seccomp),
        ItemId::Gap(axis) => Setting::Axis(*axis),
        ItemId::Lookup(_) => Setting::Axis(Axis::Egress),
        ItemId::Call(call) => Setting::Call(*call),
        ItemId::Capability(capability) => Setting::Capability(*capability),
        ItemId::NewPrivileges => Setting::NoNewPrivileges,
        ItemId::Host(host) => Setting::Destination(host.clone()),
        ItemId::Path(path) => Setting::Path(path.clone()),
        ItemId::Unrecorded(_) | ItemId::Behavior(_) | ItemId::Alarm(_) | ItemId::SignOff => {
            return None;
        }
    })
}

impl Overview {
    pub fn model<'a>(&'a self, workspace: &'a Workspace) -> Model<'a> {
        Model { workspace, overview: self }
    }
}
