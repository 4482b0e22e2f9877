//! What the recordings show of a workload and what they still lack, said as a recording ends.

use std::collections::{BTreeMap, BTreeSet};

use crate::derive::phrases::{count, list, short_list};
use crate::derive::{Grouped, ItemId, Phase, Showing, whose};
use crate::project::Project;
use crate::workspace::{Pruning, Workspace};

/// The lines of several workloads. Those that some share are told once, after the others.
pub struct Accounts<'a> {
    each: BTreeMap<&'a str, Vec<String>>,
    grouped: Grouped<String>,
}

impl<'a> Accounts<'a> {
    pub fn of(project: Option<&'a Project>, names: &BTreeSet<&str>, argument: &str) -> Self {
        let all = project.into_iter().flat_map(Project::workspaces);
        let named = all.filter(|(name, _)| names.contains(name));
        let each = BTreeMap::from_iter(named.map(|(name, one)| (name, lines(one, argument))));
        let grouped = each.iter().map(|(name, lines)| (Some(*name), lines.clone())).collect();
        Self { each, grouped }
    }

    pub fn own(&self, name: &str) -> impl Iterator<Item = &str> {
        let lines = self.each.get(name).into_iter().flatten();
        lines.filter(|line| !self.grouped.is_shared(line)).map(String::as_str)
    }

    pub fn shared(&self) -> Vec<String> {
        let mut told = Vec::new();
        for (names, lines) in self.grouped.shared() {
            told.push(format!("{}:", whose(names)));
            told.extend(lines.into_iter().cloned());
        }
        told
    }
}

/// Indented, to stand under the workload's name. `project` is its path as a shell word.
fn lines(workspace: &Workspace, project: &str) -> Vec<String> {
    let (behavior, proposal) = (workspace.behavior(), workspace.proposal());
    let coverage = &proposal.coverage;
    let mut lines = Vec::new();
    let mut add = |label: &str, text: String| {
        lines.extend((!text.is_empty()).then(|| format!("  {label}: {text}")));
    };
    for obstacle in &proposal.obstacles {
        add("stopped", format!("{} {}", obstacle.what, obstacle.remedy));
    }
    let sizes = [
        count(behavior.life.programs.len(), "program"),
        count(behavior.life.clients.count as usize, "client"),
        count(behavior.egress.len(), "destination"),
        count(behavior.writes.len(), "written folder"),
    ];
    let phases = list(coverage.showing(Showing::Seen).map(|seen| seen.phase));
    if !phases.is_empty() {
        add("seen", format!("{phases}, with {}", list(sizes)));
    }
    let dead = behavior.life.endings.iter().filter(|run| run.has_died()).map(|run| &run.citation);
    add("a run died", short_list(dead.map(|end| format!("{}:{}", end.file.name, end.line))));
    let commands = proposal.items.iter().filter_map(|item| match &item.id {
        ItemId::Unrecorded(name) => Some(name.to_string()),
        _ => None,
    });
    let phases = coverage.showing(Showing::NotSeen).map(|lacking| lacking.phase.to_string());
    add("not seen", list(phases.chain(commands)));
    // Every workload has work, so to say nothing would pass for having seen it.
    for work in coverage.showing(Showing::NoSign).filter(|one| one.phase == Phase::Work) {
        add("no sign of work", work.what.clone());
    }
    add("writable today, never written", short_list(coverage.folders.iter().map(|it| &it.path)));
    let Pruning { dropped, kept, why } = workspace.prunable();
    let prune = format!("`sandbox-harden prune {project}` drops them");
    for (items, advice) in [(dropped, prune), (kept, format!("each is kept, since {why}"))] {
        if !items.is_empty() {
            let ids = short_list(items.iter().map(|item| &item.id));
            add("only in earlier recordings", format!("{ids}; {advice}"));
        }
    }
    add("pruned, and needed again", list(workspace.missed_grants().map(|item| &item.id)));
    lines
}
