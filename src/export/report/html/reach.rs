//! A drawing of who may reach whom: workloads on the left, and where they may connect on the right.

use indexmap::IndexSet;
use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use crate::derive::enforcement::Level;
use crate::derive::phrases::count;
use crate::export::Subject;
use crate::posture::{Axis, Destination, Egress, Host};

/// A drawing cannot break across printed pages, so a long one becomes several.
const MOST_ROWS: usize = 20;
const ROW: usize = 38;
const BOX_HEIGHT: usize = 26;
const WIDTH: usize = 860;
/// Where a column of boxes starts, and how wide it is.
const SOURCES: (usize, usize) = (90, 200);
const PEERS: (usize, usize) = (520, 338);
const CHARACTER_WIDTH: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Peer {
    /// Another workload on this page, which the host's name names.
    Workload(Destination),
    Outside(Destination),
    /// What the target lets through although it is not granted.
    Ungranted(&'static str),
    More(usize),
}

struct Source<'a> {
    name: &'a str,
    takes_inbound: bool,
    peers: Vec<Peer>,
}

pub fn drawings(subjects: &[Subject<'_>]) -> Markup {
    let with_a_profile = subjects.iter().filter(|one| one.profile.proposal.obstacles.is_empty());
    let mut groups: Vec<(Vec<Source<'_>>, IndexSet<Peer>)> = Vec::new();
    for source in with_a_profile.map(|subject| source(subject, subjects)) {
        let has_room = groups.last().is_some_and(|(sources, peers)| {
            let new = source.peers.iter().filter(|peer| !peers.contains(*peer)).count();
            sources.len() < MOST_ROWS && peers.len() + new <= MOST_ROWS
        });
        groups.extend((!has_room).then(Default::default));
        if let Some((sources, peers)) = groups.last_mut() {
            peers.extend(source.peers.iter().cloned());
            sources.push(source);
        }
    }
    html! {
        @for (sources, peers) in &groups { (drawing(sources, peers)) }
        p.aside {
            "A solid line is a connection that the profile grants, and a filled box is a workload "
            "on this page. A dashed line is traffic that is not granted and that the target does "
            "not stop. The profile does not limit who may connect to a workload."
        }
    }
}

fn source<'a>(subject: &'a Subject<'_>, all: &[Subject<'_>]) -> Source<'a> {
    let profile = subject.profile;
    let is_workload = |host: &Host| {
        // A Service of a cluster goes by its name, or by that with its namespace and domain.
        let Host::Name(name) = host else { return false };
        let short = name.split_once('.').filter(|_| name.split('.').any(|label| label == "svc"));
        let name = short.map_or(name.as_str(), |(first, _)| first);
        all.iter().any(|other| other.name.eq_ignore_ascii_case(name))
    };
    let peer = |to: &Destination| match is_workload(&to.host) {
        true => Peer::Workload(to.clone()),
        false => Peer::Outside(to.clone()),
    };
    let mut peers: Vec<_> = profile.granted.hosts().map(|(to, _)| peer(to)).collect();
    if peers.len() >= MOST_ROWS {
        let more = peers.split_off(MOST_ROWS - 2).len();
        peers.push(Peer::More(more));
    }
    peers.extend(match profile.enforcement().level(Axis::Egress) {
        Level::Full => None,
        Level::Partial => Some(Peer::Ungranted("more: egress is enforced in part")),
        Level::None if profile.proposal.baseline.posture.egress == Egress::Open => {
            Some(Peer::Ungranted("any host: egress is not enforced"))
        }
        Level::None => Some(Peer::Ungranted("whatever the baseline allows")),
    });
    Source { name: &subject.name, takes_inbound: profile.proposal.takes_inbound, peers }
}

fn drawing(sources: &[Source<'_>], peers: &IndexSet<Peer>) -> Markup {
    let height = sources.len().max(peers.len()) * ROW;
    // Each column is spread over the whole height.
    let middle = |at: usize, of: usize| height * (2 * at + 1) / (2 * of);
    let (start, end) = (SOURCES.0 + SOURCES.1, PEERS.0);
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label="Who may reach whom" {
            @for (at, source) in sources.iter().enumerate() {
                @let y = middle(at, sources.len());
                @if source.takes_inbound {
                    text.aside x="0" y=(y) { "clients" }
                    (arrow((62, y), (SOURCES.0, y), "granted"))
                }
                @for (at, peer) in source.peers.iter().filter_map(|peer| peers.get_full(peer)) {
                    @let class = if matches!(peer, Peer::Ungranted(_)) { "open" } else { "granted" };
                    (arrow((start, y), (end, middle(at, peers.len())), class))
                }
                @if source.peers.is_empty() { text.aside x=(start + 10) y=(y) { "no egress" } }
                (labelled_box(SOURCES, y, "workload", source.name))
            }
            @for (at, peer) in peers.iter().enumerate() {
                @let (class, label) = match peer {
                    Peer::Workload(to) => ("workload", to.to_string()),
                    Peer::Outside(to) => ("outside", to.to_string()),
                    Peer::Ungranted(words) => ("open", (*words).into()),
                    Peer::More(size) => ("outside", format!("{}, listed below", count(*size, "more host"))),
                };
                (labelled_box(PEERS, middle(at, peers.len()), class, &label))
            }
        }
    }
}

fn arrow((x, y): (usize, usize), (to_x, to_y): (usize, usize), class: &str) -> Markup {
    let (bend, tip) = ((x + to_x) / 2, to_x - 7);
    html! {
        g class=(class) {
            path.line d=(format!("M{x} {y}C{bend} {y} {bend} {to_y} {tip} {to_y}")) {}
            path.tip d=(format!("M{to_x} {to_y}l-8 -4v8z")) {}
        }
    }
}

fn labelled_box((x, width): (usize, usize), y: usize, class: &str, label: &str) -> Markup {
    let (room, mut used) = ((width - 20) / CHARACTER_WIDTH, 0);
    let fits = |character: &char| {
        used += character.width().unwrap_or(1);
        used < room
    };
    let shown: String = label.chars().take_while(fits).collect();
    html! {
        g class=(class) {
            title { (label) }
            rect x=(x) y=(y - BOX_HEIGHT / 2) width=(width) height=(BOX_HEIGHT) rx="5" {}
            text x=(x + 10) y=(y) { (shown) @if shown.len() < label.len() { "…" } }
        }
    }
}
