//! Judging many items at once, after a look at the list of them.

use super::app::{App, Effect, Place, Popup, Question};
use super::queue::{Address, ROUTINE, workloads_of};
use super::rows::Row;
use super::tab::View;
use super::text::Paragraph;
use super::theme::Role;
use super::undo::{Direction, Judgement, Step, Terms};
use crate::derive::phrases::{count, short_list};
use crate::derive::{Attention, ItemId};
use crate::project::Project;
use crate::review::{Manner, VerdictKind};
use crate::workspace::{Pruning, UNSEEN};

const RULE: &str = "Routine are the lists of calls, low-risk paths, declared peers and what has a \
                    precedent. All else is judged one by one.";

impl App {
    pub fn ask_to_accept_all(&mut self, project: &Project) {
        let awaits = |(at, id): &Address| {
            let workspace = project.get(*at);
            workspace.is_some_and(|one| {
                one.proposal().position(id).is_some_and(|at| one.waits_for(&self.reviewer.key, at))
            })
        };
        let (mut routine, mut left_out) = (Vec::new(), Vec::new());
        for (mut row, is_routine) in self.listed_items(project) {
            row.retain(|address| address.1 != ItemId::SignOff && awaits(address));
            if is_routine { &mut routine } else { &mut left_out }
                .extend(Some(row).filter(|row| !row.is_empty()));
        }
        if routine.is_empty() {
            return self.say(Role::Text, format!("No routine item is open here. {RULE}"));
        }
        let size = |rows: &[Vec<_>]| count(rows.iter().map(Vec::len).sum(), "item");
        let mut body = Vec::new();
        if !left_out.is_empty() {
            let labels = short_list(left_out.iter().map(|row| row[0].1.label()));
            let text = format!("This leaves {} open: {labels}.", size(&left_out));
            body.extend([Paragraph::new(Role::Heading, text), Paragraph::default()]);
        }
        body.extend(listing(routine.iter().map(Vec::as_slice), project, true));
        body.extend([Paragraph::default(), Paragraph::new(Role::Muted, RULE)]);
        let accept = |address| {
            let mut judgement =
                Judgement::new(project, address, &self.reviewer.key, VerdictKind::Accept)?;
            judgement.word.verdict.manner = Manner::Bulk;
            Some(judgement)
        };
        let step = Step::Verdicts(routine.iter().flatten().filter_map(accept).collect());
        let title = format!("Accept {} in bulk as {}?", size(&routine), self.reviewer.name);
        let on_yes = Effect::Apply(step, Direction::Do);
        self.pop_up(Popup::Question(Question { title, body, on_yes }));
    }

    /// In one workload's own screens, only its grants.
    pub fn ask_to_prune(&mut self, project: &Project) {
        let is_shown = |(at, _): &(usize, _)| self.place != Place::Workload || *at == self.current;
        let (mut unseen, mut kept) = (Vec::new(), Vec::new());
        for (at, workspace) in project.readable().filter(is_shown) {
            let Pruning { dropped, kept: own, why } = workspace.prunable();
            unseen.extend(dropped.iter().map(|item| [(at, item.id.clone())]));
            let ids =
                short_list(own.iter().map(|item| project.item_id(&project.name_of(at), &item.id)));
            kept.extend((!own.is_empty()).then(|| format!("Kept {ids}: {why}.")));
        }
        if unseen.is_empty() {
            let all_shown = "The newest recording shows every grant.".into();
            return self.say(Role::Text, if kept.is_empty() { all_shown } else { kept.join(" ") });
        }
        let mut body = listing(unseen.iter().map(|row| row.as_slice()), project, true);
        let warning =
            "What the recording left out, such as a nightly job, will then fail.".to_string();
        body.push(Paragraph::default());
        body.extend(
            [warning].into_iter().chain(kept).map(|text| Paragraph::new(Role::Heading, text)),
        );
        let terms = Terms { note: Some(UNSEEN.into()), ..Terms::plain(VerdictKind::Reject) };
        let reject = |address| {
            Some(Judgement::new(project, address, &self.reviewer.key, terms.kind)?.on(&terms))
        };
        let on_yes = Effect::Apply(
            Step::Verdicts(unseen.iter().flatten().filter_map(reject).collect()),
            Direction::Do,
        );
        let title =
            format!("Reject {} that the newest recording lacks?", count(unseen.len(), "grant"));
        self.pop_up(Popup::Question(Question { title, body, on_yes }));
    }

    /// The items of each row, and whether the row is routine.
    fn listed_items(&self, project: &Project) -> Vec<(Vec<Address>, bool)> {
        if self.place != Place::Workload {
            let (board, is_filtered) = (&self.board, !self.board.queue.filter.is_empty());
            let listed = if is_filtered {
                board.queue.rows.clone()
            } else {
                (0..board.entries.len()).collect()
            };
            let entries =
                listed.into_iter().map(|at| &board.entries[at]).filter(|entry| !entry.is_fold);
            return entries.map(|entry| (entry.items.clone(), entry.section == ROUTINE)).collect();
        }
        let positions = match self.view {
            View::Overview => Vec::from_iter(0..self.overview.whole.total),
            _ => self.rows.iter().filter_map(Row::position).collect(),
        };
        let precedents = project.precedents();
        let row = |position| {
            let (item, status) = project.get(self.current)?.item_at(position)?;
            let is_routine = status.is_open()
                && precedents.attention(self.current, position) == Attention::Routine;
            Some((vec![(self.current, item.id.clone())], is_routine))
        };
        positions.into_iter().filter_map(row).collect()
    }
}

/// A line for each row, up to a limit. The lists of calls come last, and take a line for each kind.
pub fn listing<'a>(
    rows: impl Iterator<Item = &'a [Address]>,
    project: &Project,
    has_cautions: bool,
) -> Vec<Paragraph> {
    let (calls, others): (Vec<_>, Vec<_>) =
        rows.partition(|row| matches!(row[0].1, ItemId::Allowlist | ItemId::Margin));
    // The dialog lists all that it accepts. A pane is drawn for every key.
    let most = if has_cautions { usize::MAX } else { 200 };
    let mut text =
        Vec::from_iter(others.iter().take(most).flat_map(|row| lines(row, project, has_cautions)));
    text.extend((others.len() > most).then(|| {
        Paragraph::labelled("·", Role::Text, format!("and {} more", others.len() - most))
    }));
    for id in [ItemId::Allowlist, ItemId::Margin] {
        let all = Vec::from_iter(
            calls.iter().copied().flatten().filter(|address| address.1 == id).cloned(),
        );
        match all.len() {
            0 | 1 => text.extend(lines(&all, project, false)),
            _ => {
                let names =
                    short_list(workloads_of(&all).into_iter().map(|at| project.name_of(at)));
                text.push(Paragraph::labelled(
                    "·",
                    Role::Text,
                    format!("{id} ({names}): each one's own ordinary calls"),
                ));
            }
        }
    }
    text
}

/// "path:/run (web and api), low risk: it writes /run/nginx.pid", and perhaps its cautions.
fn lines(row: &[Address], project: &Project, has_cautions: bool) -> Vec<Paragraph> {
    let items = || row.iter().filter_map(|(at, id)| project.get(*at)?.proposal().item(id));
    let Some(item) = items().next() else { return Vec::new() };
    let names = short_list(workloads_of(row).into_iter().map(|at| project.name_of(at)));
    let names = if project.is_lone() { String::new() } else { format!(" ({names})") };
    let ids = row.iter().filter(|(at, _)| *at == row[0].0).map(|(_, id)| id);
    let grant = format!("{}{names}, {} risk", short_list(ids), item.risk);
    let cautions =
        items().filter(|item| has_cautions && item.id.is_grant()).flat_map(|item| &item.cautions);
    let cautions = indexmap::IndexSet::<_>::from_iter(cautions).into_iter();
    let cautions = cautions.map(|caution| Paragraph::labelled(" ", Role::Muted, caution));
    [Paragraph::labelled("·", Role::Text, format!("{grant}: {}", item.reason))]
        .into_iter()
        .chain(cautions)
        .collect()
}
