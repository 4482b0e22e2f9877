//! The rules for acts that a reviewer must see. They are data: `rules.yaml` says how to read them.
//!
//! They are used twice. While a trace is read, they say which files are worth keeping, since a summary
//! cannot hold every read. `derive` then asks which rule each kept act breaks.

use std::net::IpAddr;
use std::sync::LazyLock;

use serde::Deserialize;

use super::activity::{Act, Activity, Actor, Verb, program_name};
use crate::input::{Text, matches_pattern, yaml};
use crate::posture::Destination;

const SHELLS: [&str; 9] = ["sh", "ash", "dash", "bash", "ksh", "mksh", "zsh", "csh", "tcsh"];
/// Only a program in one of these counts as the one that its name suggests.
const INSTALLED: [&str; 5] = ["/usr/", "/bin/", "/sbin/", "/lib/", "/opt/"];

/// More peers than a service is usually given by their addresses.
const SMALLEST_SWEEP: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    trusted_places: Patterns,
    alarms: Vec<AlarmRule>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlarmRule {
    /// Review files hold it, so it never changes.
    pub id: String,
    /// Completes "it …".
    pub title: String,
    /// Completes "an attacker could …".
    pub gain: String,
    /// A sentence on who does this in good faith.
    pub honest: String,
    signs: Vec<Sign>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sign {
    verb: Verb,
    #[serde(default)]
    when: When,
    #[serde(default)]
    subject: Subject,
    /// None for any.
    matching: Option<Patterns>,
    #[serde(default)]
    except: Patterns,
    #[serde(default)]
    honest_programs: Patterns,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum When {
    #[default]
    Always,
    Serving,
    OnlyServing,
    Spawned,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Subject {
    #[default]
    Any,
    PublicAddress,
    OneOfMany,
    ForeignProgram,
}

/// Why a file is worth keeping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watch {
    No,
    ByName,
    ByPlace,
}

#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
struct Patterns(Vec<Pattern>);

#[derive(Debug)]
enum Pattern {
    Name(String),
    FromRoot(Vec<String>),
    Anywhere(Vec<String>),
}

#[expect(clippy::expect_used, reason = "the table is a constant, and tests read it")]
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let text = Text { name: "rules.yaml".into(), content: include_str!("rules.yaml").into() };
    yaml::parse(&text).expect("the built-in alarms can be read")
});

pub fn rules() -> &'static [AlarmRule] {
    &TABLE.alarms
}

fn signs(verb: Verb) -> impl Iterator<Item = &'static Sign> {
    rules().iter().flat_map(|rule| &rule.signs).filter(move |sign| sign.verb == verb)
}

pub fn is_about(verb: Verb) -> bool {
    signs(verb).next().is_some()
}

/// Whether a rule names this subject, whoever acts and when.
pub fn watch(verb: Verb, subject: &str) -> Watch {
    let steps = steps(verb, subject);
    let of_sign = |sign: &Sign| {
        let watch = sign.matching.as_ref()?.watch(&steps);
        (watch != Watch::No && !sign.except.holds(&steps)).then_some(watch)
    };
    signs(verb).filter_map(of_sign).max().unwrap_or(Watch::No)
}

/// The first rule that the act breaks, so that one act raises one alarm.
pub fn broken_by(actor: &Actor, act: &Act, all: &Activity) -> Option<&'static AlarmRule> {
    let steps = steps(act.verb, &act.subject);
    let shows = |sign: &Sign| {
        sign.verb == act.verb
            && sign.matching.as_ref().is_none_or(|patterns| patterns.holds(&steps))
            && !sign.except.holds(&steps)
            && sign.fits(actor, act, all)
    };
    rules().iter().find(|rule| rule.signs.iter().any(shows))
}

/// Whether what is written at or under this path is run or trusted by other programs.
pub fn is_trusted_place(path: &str) -> bool {
    TABLE.trusted_places.holds(&steps(Verb::Changes, path))
}

/// Whether such a place lies under this folder on any system, as /var/spool/cron does under /var.
pub fn holds_a_trusted_place(folder: &str) -> bool {
    let steps = steps(Verb::Changes, folder);
    TABLE.trusted_places.0.iter().any(|pattern| {
        matches!(pattern, Pattern::FromRoot(wanted) if wanted.len() > steps.len() && agree(wanted, &steps))
    })
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program_name(program))
}

/// A destination is one name, without its protocol.
fn steps(verb: Verb, subject: &str) -> Vec<&str> {
    let steps = subject.split('/').filter(|step| !step.is_empty());
    match verb {
        Verb::Reaches | Verb::Listens => steps.take(1).collect(),
        Verb::Starts | Verb::StartsOnSocket => {
            let mut steps = Vec::from_iter(steps);
            steps.pop();
            steps.push(program_name(subject));
            steps
        }
        _ => steps.collect(),
    }
}

impl AlarmRule {
    pub fn is_about_bare_addresses(&self) -> bool {
        self.is_about_sweeps()
            || self.signs.iter().any(|sign| matches!(sign.subject, Subject::PublicAddress))
    }

    pub fn is_about_sweeps(&self) -> bool {
        self.signs.iter().any(|sign| matches!(sign.subject, Subject::OneOfMany))
    }
}

impl Sign {
    fn fits(&self, actor: &Actor, act: &Act, all: &Activity) -> bool {
        let is_honest = actor.program().is_some_and(|program| {
            INSTALLED.iter().any(|folder| program.starts_with(folder))
                && self.honest_programs.holds(&[program_name(program)])
        });
        let is_done_at_rest = || {
            all.actors.iter().any(|(other, acts)| {
                !other.is_serving && other.program() == actor.program() && acts.contains_key(act)
            })
        };
        let is_the_time = match self.when {
            When::Always => true,
            When::Serving => actor.is_serving,
            When::OnlyServing => actor.is_serving && !is_done_at_rest(),
            When::Spawned => actor.parents().iter().any(|parent| !is_shell(parent)),
        };
        let is_the_kind = match self.subject {
            Subject::Any => true,
            Subject::PublicAddress => bare_address(act).is_some_and(is_public),
            Subject::OneOfMany => {
                let acts = all.actors.get(actor).into_iter().flat_map(|acts| acts.keys());
                bare_address(act).is_some()
                    && acts.filter_map(bare_address).nth(SMALLEST_SWEEP - 1).is_some()
            }
            Subject::ForeignProgram => {
                !actor.parents().last().is_some_and(|parent| are_one_suite(parent, &act.subject))
            }
        };
        is_the_time && is_the_kind && !is_honest
    }
}

fn bare_address(act: &Act) -> Option<IpAddr> {
    let to = (act.verb == Verb::Reaches).then(|| act.subject.parse::<Destination>().ok());
    to.flatten()?.host.single_address()
}

/// Outside the ranges that a stack, a cluster or a company uses for itself.
pub fn is_public(address: IpAddr) -> bool {
    !match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_shared = matches!(address.octets(), [100, 64..128, ..]);
            let is_for_all = address.is_multicast() || address.is_broadcast();
            address.is_private() || address.is_loopback() || is_shared || is_for_all
        }
        IpAddr::V6(address) => {
            address.is_unique_local() || address.is_loopback() || address.is_multicast()
        }
    }
}

/// Whether a package has installed the two in a folder of its own, as Postfix does.
fn are_one_suite(parent: &str, child: &str) -> bool {
    let folder = |program: &'_ str| program.rsplit_once('/').map(|(folder, _)| folder.to_string());
    let is_private = ["/usr/lib/", "/usr/libexec/"].iter().any(|top| child.starts_with(top));
    let is_named_after = program_name(child).starts_with(&format!("{}-", program_name(parent)));
    is_private && (folder(parent) == folder(child) || is_named_after)
}

impl From<String> for Patterns {
    fn from(text: String) -> Self {
        let pattern = |word: &str| {
            let steps = word.split('/').filter(|step| !step.is_empty()).map(String::from).collect();
            match word.find('/') {
                None => Pattern::Name(word.into()),
                Some(0) => Pattern::FromRoot(steps),
                Some(_) => Pattern::Anywhere(steps),
            }
        };
        Self(text.split_whitespace().map(pattern).collect())
    }
}

impl Patterns {
    fn holds(&self, steps: &[&str]) -> bool {
        self.watch(steps) != Watch::No
    }

    fn watch(&self, steps: &[&str]) -> Watch {
        let watch = |pattern: &Pattern| match pattern {
            Pattern::Name(name) if steps.last().is_some_and(|last| matches_pattern(name, last)) => {
                Watch::ByName
            }
            Pattern::FromRoot(wanted) if wanted.len() <= steps.len() && agree(wanted, steps) => {
                Watch::ByPlace
            }
            Pattern::Anywhere(wanted)
                if steps.windows(wanted.len()).any(|part| agree(wanted, part)) =>
            {
                Watch::ByPlace
            }
            _ => Watch::No,
        };
        self.0.iter().map(watch).max().unwrap_or(Watch::No)
    }
}

/// As far as both go.
fn agree(wanted: &[String], steps: &[&str]) -> bool {
    wanted.iter().zip(steps).all(|(wanted, step)| matches_pattern(wanted, step))
}
