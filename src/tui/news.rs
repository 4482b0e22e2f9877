//! Tells what other reviewers have just done.

use super::app::{Alert, App};
use super::text::{Paragraph, cut};
use super::theme::Role;
use super::workloads::Workloads;
use crate::derive::ItemId;
use crate::derive::phrases::count;
use crate::review::{Event, Status, Verb};

impl App {
    /// Each event comes with its workload. Without any, the file was edited or checked out.
    pub fn announce(&mut self, workloads: &Workloads, news: &[(usize, Event)]) {
        let (disputes, others): (Vec<_>, Vec<_>) =
            news.iter().partition(|(at, event)| is_disputed(workloads, *at, &event.item));
        if let Some((at, event)) = disputes.last()
            && let Ok(item) = event.item.parse()
        {
            let text = format!("Disputed: {}", dispute(workloads, *at, event));
            self.alert = Some(Alert { workload: *at, item, text });
        }
        let is_weighty = |event: &Event| event.verb() != Some(Verb::Accept) || event.note.is_some();
        let told = others.iter().rfind(|(_, event)| is_weighty(event)).or(others.last());
        let text = match (told, others.len()) {
            (Some((at, event)), 1) => deed(workloads, *at, event, event.note.as_deref()),
            (Some((at, event)), size) => {
                let deed = deed(workloads, *at, event, event.note.as_deref());
                format!("{deed} And {}.", count(size - 1, "other change"))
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
    pub fn expire_alert(&mut self, workloads: &Workloads, is_key: bool) {
        let selected = self.item_in_sight().filter(|_| is_key).cloned();
        let addressed = self.addressed();
        self.alert.take_if(|Alert { workload, item, .. }| {
            let was_seen = selected.as_ref() == Some(item) && addressed.contains(workload);
            was_seen || !is_disputed(workloads, *workload, &item.to_string())
        });
    }
}

fn is_disputed(workloads: &Workloads, at: usize, item: &str) -> bool {
    let status = || workloads.get(at)?.status_of(&item.parse().ok()?);
    status() == Some(Status::Disputed)
}

/// Describes the other reviewer's latest verdict with their latest note, which may be a separate event.
fn dispute(workloads: &Workloads, at: usize, latest: &Event) -> String {
    let thread = workloads.get(at).map_or(&[][..], |one| one.review().thread(&latest.item));
    let theirs = || thread.iter().filter(|event| event.author == latest.author);
    let stance = theirs().rfind(|event| event.stance_on().is_some()).unwrap_or(latest);
    deed(workloads, at, stance, latest.note.as_deref().or(stance.note.as_deref()))
}

/// `reviewer-b rejected CAP_CHOWN in web: "not since the last release".`
fn deed(workloads: &Workloads, at: usize, event: &Event, note: Option<&str>) -> String {
    const MOST_CELLS: usize = 90;
    let label = event.item.parse().map_or(event.item.clone(), |id: ItemId| id.label());
    let until = event.until().map(|day| format!(" until {day}")).unwrap_or_default();
    let what = match event.verb() {
        Some(Verb::Note) => format!("noted on {label}"),
        Some(Verb::Withdraw) => format!("withdrew a verdict on {label}"),
        Some(Verb::Overrule) => format!("overruled the reject of {label}"),
        Some(Verb::Accept) => format!("accepted {label}{until}"),
        Some(Verb::Relax) => format!("relaxed {label}{until}"),
        Some(Verb::Reject) => format!("rejected {label}"),
        None => event.describe(),
    };
    let note = note.map(|note| format!(": \"{}\"", cut(&note.replace('\n', " "), MOST_CELLS)));
    format!("{} {what}{}{}.", event.reviewer, workloads.whereabouts(at), note.unwrap_or_default())
}
