//! Each axis beside the baseline: what is granted and why, and what is cut.

use maud::{Markup, html};

use super::marks::{self, Tone, badge, table};
use crate::derive::enforcement::Level;
use crate::derive::phrases::list;
use crate::export::report::model::{AxisReport, Grants, ItemRow, Side};

fn size(side: &Side) -> String {
    side.size.map_or("any".into(), |size| size.to_string())
}

/// "14 → 5".
pub fn sizes(axis: &AxisReport) -> Markup {
    html! { span.whole { span.aside { (size(&axis.baseline)) " → " } b { (size(&axis.profile)) } } }
}

pub fn comparison(grants: &Grants) -> Markup {
    let rows = html! {
        @for axis in &grants.axes {
            tr {
                th.whole scope="row" { (axis.words().0) }
                td { (size(&axis.baseline)) }
                td { b { (size(&axis.profile)) } }
                @if let Some(relation) = axis.relation {
                    td { meter value=(share(axis)) {} }
                    td { (relation) }
                } @else {
                    td colspan="2" { "only on paper" }
                }
                td {
                    (marks::enforcement(axis.level))
                    @for shortfall in &axis.shortfalls { p { (marks::prose(shortfall)) } }
                }
            }
        }
    };
    let on_target = format!("On {}", grants.target);
    table(&["Axis", "Baseline", "Profile", "Kept", "Relation", &on_target], &rows)
}

/// How much of the baseline the profile keeps, from 0 to 1.
fn share(axis: &AxisReport) -> String {
    /// A few named hosts or paths out of all that there are.
    const SLIVER: f64 = 0.02;
    let share = match (axis.baseline.size, axis.profile.size) {
        (_, Some(0)) => 0.0,
        (None, Some(_)) => SLIVER,
        (Some(before), Some(after)) if after < before => after as f64 / before as f64,
        _ => 1.0,
    };
    format!("{share:.2}")
}

/// The items of every axis, in one table.
pub fn grants(grants: &Grants) -> Markup {
    let empty = grants.axes.iter().filter(|axis| axis.items.is_empty()).map(|axis| axis.words().1);
    let remarks = Vec::from_iter(empty.chain(grants.axes.iter().filter_map(|axis| axis.note)));
    html! {
        (item_table(grants.axes.iter().flat_map(|axis| &axis.items)))
        @if !remarks.is_empty() { p.aside { (remarks.join(" ")) } }
    }
}

pub fn item_table<'a>(items: impl IntoIterator<Item = &'a ItemRow>) -> Markup {
    let rows = html! {
        @for item in items {
            tr {
                th.item scope="row" { code { (item.id) } }
                td {
                    (marks::status(item.status))
                    @if item.baseline_allows == Some(false) { br; (badge(Tone::Danger, "forbidden today")) }
                    @if item.is_unenforced { br; (marks::enforcement(Level::None)) }
                }
                td.why {
                    (item.reason)
                    @for sentence in &item.why { " " (marks::prose(sentence)) }
                    " "
                    span.aside {
                        @if !item.by.is_empty() { "By " (item.by.join("; ")) ". " }
                        "(" (item.basis) @if !item.seen.is_empty() { ", " (item.seen) } ")"
                    }
                }
            }
        }
    };
    table(&["Item", "Review", "Why"], &rows)
}

/// The lists of calls, and what else is cut from the baseline.
pub fn lists(grants: &Grants) -> Markup {
    html! {
        @for axis in &grants.axes {
            h3 { (axis.words().0) }
            @if !axis.call_sets.is_empty() { (call_sets(axis)) }
            (cuts(axis))
            @for item in &axis.items {
                @if let Some(gain) = &item.attacker_gain { p.aside { code { (item.id) } ": " (gain) } }
            }
        }
    }
}

fn call_sets(axis: &AxisReport) -> Markup {
    let rows = html! {
        @for set in &axis.call_sets {
            tr { th.name scope="row" { (set.name) } td { (set.basis) } td.calls { code { (set.calls) } } }
        }
        @for part in axis.margin.iter().flatten() {
            tr {
                th.name scope="row" { "related calls: " (part.name) }
                td { "assumed" }
                td.calls { p.aside { (part.why) } code { (part.calls) } }
            }
        }
    };
    table(&["Set of calls", "Basis", "Calls"], &rows)
}

/// What the baseline allows and the profile does not. Only what the target refuses counts as cut.
fn cuts(axis: &AxisReport) -> Markup {
    if axis.baseline.size.is_none() && axis.profile.size.is_some() {
        let fate = match axis.lets_more_through {
            true => "The profile grants nothing else, but the target lets more through.",
            false => "The profile grants nothing else, and the target refuses the rest.",
        };
        return html! { p { "The baseline sets no limit. " (fate) } };
    }
    let groups = [
        ("Cut from the baseline, or narrowed", &axis.cut),
        ("Not granted, yet not enforced", &axis.left_open),
    ];
    html! {
        @for (heading, ids) in groups.iter().filter(|(_, ids)| !ids.is_empty()) {
            p.cuts { b { (heading) " (" (ids.len()) "): " } (list(ids.iter().map(|id| id.label()))) "." }
        }
    }
}
