//! Accepting many routine items at once, after a look at the list of them.

use super::app::{App, Effect, Place, Popup, Question};
use super::rows::Row;
use super::tab::View;
use super::text::{Paragraph, cut, width};
use super::theme::Role;
use super::undo::{Direction, Judgement, Step};
use crate::derive::Item;
use crate::derive::phrases::{count, short_list};
use crate::project::Project;
use crate::review::VerdictKind;
use crate::workspace::Workspace;

const RULE: &str = "Capabilities that bypass permissions or change user, sensitive calls, gaps, \
                    sign-offs and whatever is assumed, withheld or disputed are judged one by one.";

/// An item that waits for the reviewer in one workload.
struct Candidate<'a> {
    workload: usize,
    workspace: &'a Workspace,
    item: &'a Item,
    is_routine: bool,
}

impl App {
    pub fn ask_to_accept_all(&mut self, project: &Project) {
        let (routine, left_out): (Vec<_>, Vec<_>) = (self.listed_items(project).into_iter())
            .map(|group| self.candidates(project, &group))
            .filter(|group| !group.is_empty())
            .partition(|group| group.iter().all(|one| one.is_routine));
        if routine.is_empty() {
            return self.say(Role::Warning, format!("No routine item is open here. {RULE}"));
        }
        let size = |groups: &[Vec<_>]| count(groups.iter().map(Vec::len).sum(), "item");
        let mut body = Vec::new();
        if !left_out.is_empty() {
            let labels = short_list(left_out.iter().map(|group| group[0].item.id.label()));
            let text = format!("This leaves {} open: {labels}.", size(&left_out));
            body.extend([Paragraph::new(Role::Warning, text), Paragraph::default()]);
        }
        body.extend(routine.iter().map(|group| line(group, project)));
        body.extend([Paragraph::default(), Paragraph::new(Role::Muted, RULE)]);
        let accept = |one: &Candidate<'_>| {
            let Candidate { workload, workspace, item, .. } = *one;
            Judgement::new(workload, workspace, &self.reviewer.key, item, VerdictKind::Accept)
        };
        let step = Step::Verdicts(routine.iter().flatten().map(accept).collect());
        let title = format!("Accept {} as {}?", size(&routine), self.reviewer.name);
        let on_yes = Effect::Apply(step, Direction::Do);
        self.pop_up(Popup::Question(Question { title, body, on_yes }));
    }

    /// For each row, its item's workload and position: several where the queue's row is shared.
    fn listed_items(&self, project: &Project) -> Vec<Vec<(usize, usize)>> {
        let here = |position| vec![(self.current, position)];
        match (self.place, self.view) {
            (Place::Workload, View::Summary) => (0..self.overview.whole.total).map(here).collect(),
            (Place::Workload, _) => self.rows.iter().filter_map(Row::position).map(here).collect(),
            _ => {
                let entries = self.board.queue.rows.iter().map(|at| &self.board.entries[*at]);
                let groups = entries.map(|entry| {
                    let position = |at| project.get(at)?.proposal().position(&entry.id);
                    entry.workloads.iter().filter_map(|at| Some((*at, position(*at)?))).collect()
                });
                groups.collect()
            }
        }
    }

    fn candidates<'a>(&self, all: &'a Project, group: &[(usize, usize)]) -> Vec<Candidate<'a>> {
        let candidate = |&(workload, position): &(usize, usize)| {
            let workspace =
                all.get(workload).filter(|one| one.waits_for(&self.reviewer.key, position))?;
            let is_routine = workspace.may_accept_in_bulk(position);
            Some(Candidate {
                workload,
                workspace,
                item: workspace.item_at(position)?.0,
                is_routine,
            })
        };
        group.iter().filter_map(candidate).collect()
    }
}

/// "path:/run (web and api): it writes /run/nginx.pid".
fn line(group: &[Candidate<'_>], project: &Project) -> Paragraph {
    const CELLS: usize = 72;
    let names = short_list(group.iter().map(|one| project.name_of(one.workload)));
    let names = if project.is_lone() { String::new() } else { format!(" ({names})") };
    let item = group[0].item;
    let grant = format!("{}{names}", item.id);
    // The grant is never cut. Its reason takes the rest of a line on a small screen.
    let reason = cut(&item.reason, CELLS.saturating_sub(width(&grant)).max(CELLS / 4));
    Paragraph::labelled("✓", Role::Text, format!("{grant}: {reason}"))
}
