//! What the recordings show of a workload and what they still lack, said as a recording ends.

use crate::derive::phrases::{count, list, short_list};
use crate::derive::{ItemId, Showing};
use crate::workspace::Workspace;

/// Indented, to stand under the workload's name. `project` is its path as a shell word.
pub fn lines(workspace: &Workspace, project: &str) -> Vec<String> {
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
    add("writable today, never written", short_list(coverage.folders.iter().map(|it| &it.path)));
    let unseen = short_list(workspace.unseen_grants().map(|item| &item.id));
    if !unseen.is_empty() {
        add(
            "only in earlier recordings",
            format!("{unseen}; `sandbox-harden prune {project}` drops them"),
        );
    }
    add("pruned, and needed again", list(workspace.missed_grants().map(|item| &item.id)));
    lines
}
