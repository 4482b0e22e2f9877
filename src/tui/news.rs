//! Tells what other reviewers have just done.

use super::app::{Alert, App};
use super::text::{Paragraph, cut};
use super::theme::Role;
use crate::derive::ItemId;
use crate::derive::phrases::count;
use crate::project::Project;
use crate::review::{Event, Status, VerdictKind};

impl App {
    /// Each event comes with its workload. Without any, the file was edited or checked out.
    pub fn announce(&mut self, project: &Project, news: &[(usize, Event)]) {
        let (disputes, others): (Vec<_>, Vec<_>) =
            news.iter().partition(|(at, event)| is_disputed(project, *at, &event.item));
        if let Some((at, event)) = disputes.last()
            && let Ok(item) = event.item.parse()
        {
            let text = format!("Disputed: {}", dispute(project, *at, event));
            self.alert = Some(Alert { workload: *at, item, text });
        }
        let is_weighty = |event: &Event| {
            event.verdict_kind() != Some(VerdictKind::Accept) || event.note.is_some()
        };
        let told = others.iter().rfind(|(_, event)| is_weighty(event)).or(others.last());
        let text = match (told, others.len()) {
            (Some((at, event)), 1) => summary(project, *at, event, event.note.as_deref()),
            (Some((at, event)), size) => {
                let summary = summary(project, *at, event, event.note.as_deref());
                format!("{summary} And {}.", count(size - 1, "other change"))
            }
            (None, _) if disputes.is_empty() => "The review file was changed elsewhere.".into(),
            (None, _) => return,
        };
        // If the reviewer's own action left a message, append the news to it.
        match &mut self.message {
            Some(own) => own.text = format!("{} {text}", own.text),
            message => *message = Some(Paragraph::new(Role::Heading, text)),
        }
    }

    /// An alert ends with its dispute, or with a key that is pressed on its item.
    pub fn expire_alert(&mut self, project: &Project, is_key: bool) {
        let selected = self.item_in_sight().filter(|_| is_key).cloned();
        let addressed = self.addressed();
        self.alert.take_if(|Alert { workload, item, .. }| {
            let was_seen = selected.is_some() && addressed.contains(&(*workload, item.clone()));
            was_seen || !is_disputed(project, *workload, &item.to_string())
        });
    }
}

fn is_disputed(project: &Project, at: usize, item: &str) -> bool {
    let status = || project.get(at)?.status_of(&item.parse().ok()?);
    status() == Some(Status::Disputed)
}

/// Describes the other reviewer's latest verdict with their latest note, which may be a separate event.
fn dispute(project: &Project, at: usize, latest: &Event) -> String {
    let thread = project.get(at).map_or(&[][..], |one| one.review().thread(&latest.item));
    let theirs = || thread.iter().filter(|event| event.author == latest.author);
    let stance = theirs().rfind(|event| event.stance_on().is_some()).unwrap_or(latest);
    summary(project, at, stance, latest.note.as_deref().or(stance.note.as_deref()))
}

/// `reviewer-b rejected CAP_CHOWN in web: "not since the last release".`
fn summary(project: &Project, at: usize, event: &Event, note: Option<&str>) -> String {
    const MOST_CELLS: usize = 90;
    let label = event.item.parse().map_or(event.item.clone(), |id: ItemId| id.label());
    let until = event.until().map(|day| format!(" until {day}")).unwrap_or_default();
    let what = match event.verdict_kind() {
        Some(VerdictKind::Note) => format!("noted on {label}"),
        Some(VerdictKind::Withdraw) => format!("withdrew a verdict on {label}"),
        Some(VerdictKind::Overrule) => format!("voted to overrule the reject of {label}"),
        Some(VerdictKind::Accept) => format!("accepted {label}{until}"),
        Some(VerdictKind::Relax) => format!("relaxed {label}{until}"),
        Some(VerdictKind::Reject) => format!("rejected {label}"),
        None => event.describe(),
    };
    let note = note.map(|note| format!(": \"{}\"", cut(&note.replace('\n', " "), MOST_CELLS)));
    format!("{} {what}{}{}.", event.reviewer, project.whereabouts(at), note.unwrap_or_default())
}
