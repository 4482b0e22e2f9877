//! Random histories of three reviewers on two branches, against a plain statement of the rules.
//! They judge, narrow and name, with their own key, another's or none, while the list of signers changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use ssh_key::PrivateKey;
use ssh_key::private::Ed25519Keypair;
use tempfile::TempDir;

use super::check_review;
use crate::derive::{Change, Storage};
use crate::input::Text;
use crate::review::{AllowedSigners, Signer, Terms, VerdictKind};
use crate::testing::{path, seeded};
use crate::workspace::{Location, Verdict, Workspace};

const SIGN_OFF: &str = "signoff:profile";
const WIDE: &str = "path:/data";
const NARROW: &str = "path:/data/x";
const ADDRESS: &str = "host:192.0.2.7:443/tcp";
const NAMED: &str = "host:api.test:443/tcp";
const ITEMS: [&str; 7] =
    ["seccomp:allowlist", ADDRESS, NAMED, WIDE, NARROW, "behavior:programs", SIGN_OFF];
/// Each reviewer's two spellings.
const NAMES: [[&str; 2]; 3] =
    [["reviewer-a", "Reviewer-A"], ["caf\u{e9}", "cafe\u{301}"], ["reviewer c", "reviewer  c"]];

/// For each reviewer, whether the policy lists their key. None where it asks for no signatures.
type Signers = Option<[bool; 3]>;

#[derive(Clone, Copy, Debug)]
enum Amendment {
    Narrow,
    Name,
    Scratch,
}

#[derive(Clone, Copy, Debug)]
enum Move {
    Say(usize, VerdictKind),
    /// Accepts each item that this reviewer has no stance on, as the README's loop does.
    GoThrough,
    Amend {
        what: Amendment,
        retracts: bool,
    },
    NewEvidence,
    /// The reviewer leaves the list of signers or comes back, and any other who had left comes back.
    ChangeSigners,
    Merge,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    branch: usize,
    reviewer: usize,
    spelling: usize,
    /// The reviewer's clock, which owes nothing to the order of the steps.
    hour: u64,
    /// Whose key signs it. One past the reviewers stands for a key that no list has.
    key: usize,
    what: Move,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let kinds = prop::sample::select(vec![
        VerdictKind::Accept,
        VerdictKind::Reject,
        VerdictKind::Withdraw,
        VerdictKind::Overrule,
    ]);
    let amendments =
        prop::sample::select(vec![Amendment::Narrow, Amendment::Name, Amendment::Scratch]);
    let what = prop_oneof![
        5 => (0..ITEMS.len(), kinds).prop_map(|(item, kind)| Move::Say(item, kind)),
        8 => Just(Move::GoThrough),
        3 => (amendments, prop::bool::weighted(0.3)).prop_map(|(what, retracts)| Move::Amend { what, retracts }),
        1 => Just(Move::ChangeSigners),
        1 => Just(Move::NewEvidence),
        2 => Just(Move::Merge),
    ];
    let other_key = prop::option::weighted(0.08, 0..=NAMES.len());
    let step =
        (prop::bool::weighted(0.25), 0..NAMES.len(), 0..2_usize, 0..100_u64, what, other_key);
    let step = step.prop_map(|(other, reviewer, spelling, hour, what, other_key)| Step {
        key: other_key.unwrap_or(reviewer),
        branch: other.into(),
        reviewer,
        spelling,
        hour,
        what,
    });
    prop::collection::vec(step, 40)
}

/// One thing said, as the rules see it. An amendment has no kind.
#[derive(Debug)]
struct Word {
    reviewer: usize,
    item: &'static str,
    kind: Option<VerdictKind>,
    key: usize,
    /// What would have been exported for the item.
    saw: String,
    /// The words that were in its author's file.
    knew: BTreeSet<usize>,
}

struct Branch {
    folder: TempDir,
    workspace: Workspace,
    words: BTreeSet<usize>,
}

fn open(folder: &TempDir, approvals: usize, extra_call: &str) -> Workspace {
    let calls = [
        r#"execve("/app", ["app"], 0x1 /* 1 var */) = 0"#,
        "brk(NULL) = 0x1000",
        "socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 4",
        r#"connect(4, {sa_family=AF_INET, sin_port=htons(443), sin_addr=inet_addr("192.0.2.7")}, 16) = 0"#,
        r#"openat(AT_FDCWD, "/data/f", O_WRONLY|O_CREAT|O_TRUNC, 0644) = 5"#,
        extra_call,
        "close(5) = 0",
        "exit_group(0) = ?",
        "+++ exited with 0 +++",
    ];
    fs::write(folder.path().join("t"), calls.map(|call| format!("1 {call}\n")).concat()).unwrap();
    let keys = format!(
        "workload: a/b@1\nevidence: t\nmargin: none\nruntime: {{user: 7}}\nreview: {{approvals: {approvals}}}\n"
    );
    fs::write(folder.path().join("app.yaml"), keys).unwrap();
    let location =
        Location { request: Some(folder.path().join("app.yaml")), ..Location::default() };
    Workspace::open(location, &mut |_, _| {}).unwrap()
}

fn key(number: usize) -> PrivateKey {
    Ed25519Keypair::from_seed(&[number as u8; 32]).into()
}

fn terms(signers: Signers) -> Terms {
    let list = |listed: [bool; 3]| {
        let line = |at: usize| {
            format!("\"{}\" {}\n", NAMES[at][0], key(at).public_key().to_openssh().unwrap())
        };
        let content = (0..NAMES.len()).filter(|at| listed[*at]).map(line).collect();
        Arc::new(AllowedSigners::parse(&Text { name: "signers".into(), content }).unwrap())
    };
    Terms { signers: signers.map(list), ..Terms::default() }
}

/// What each item grants, and under the sign-off all that would be exported.
fn view(workspace: &Workspace) -> BTreeMap<String, String> {
    let grant = |item: &crate::derive::Item| {
        let calls: Vec<_> = item.calls().map(|(call, _)| call.name()).collect();
        (
            item.id.to_string(),
            format!("{calls:?} {:?}", item.path().map(|(_, grant)| grant.storage)),
        )
    };
    let exported: Vec<_> =
        workspace.assessment().granted(workspace.proposal()).items().map(grant).collect();
    let mut view: BTreeMap<_, _> = workspace.proposal().items.iter().map(grant).collect();
    view.insert(SIGN_OFF.into(), format!("{exported:?}"));
    view
}

/// The rules: what must hold of the words in a file whenever the gate passes.
fn assert_is_approved(words: &[Word], branch: &Branch, approvals: usize, signers: Signers) {
    let view = view(&branch.workspace);
    let is_trusted = |word: &Word| {
        signers.is_none_or(|listed| word.key == word.reviewer && listed[word.reviewer])
    };
    let in_file = || branch.words.iter().map(|at| (*at, &words[*at]));
    let is_latest = |at: usize, items: &[&str]| {
        let author = words[at].reviewer;
        !in_file().any(|(_, later)| {
            later.reviewer == author
                // Nobody takes back a reviewer's reject by typing their name.
                && (words[at].kind != Some(VerdictKind::Reject) || signers.is_none() || later.key == author)
                && later.kind.is_some()
                && items.contains(&later.item)
                && later.knew.contains(&at)
        })
    };
    let is_exported =
        |item: &&&str| **item == SIGN_OFF || view[SIGN_OFF].contains(&format!("\"{item}\""));
    for item in ITEMS.iter().filter(is_exported) {
        let latest: Vec<_> = in_file()
            .filter(|(at, word)| {
                word.item == *item && word.kind.is_some() && is_latest(*at, &[item])
            })
            .collect();
        let is_superseded = |at: usize| {
            let ends_it = |later: &Word| {
                later.kind.is_none()
                    || (later.item == SIGN_OFF
                        && later.kind.unwrap().grants()
                        && later.saw != words[at].saw)
            };
            *item == SIGN_OFF
                && in_file().any(|(_, later)| later.knew.contains(&at) && ends_it(later))
        };
        let has_doubts = |reviewer: usize| {
            latest.iter().any(|(_, word)| word.reviewer == reviewer && !word.kind.unwrap().grants())
        };
        let approving: Vec<_> = (latest.iter())
            .filter(|(at, word)| {
                is_trusted(word)
                    && word.saw == view[*item]
                    && !has_doubts(word.reviewer)
                    && !is_superseded(*at)
            })
            .map(|(_, word)| *word)
            .collect();
        let people = |words: &mut dyn Iterator<Item = &&Word>| {
            words.map(|word| word.reviewer).collect::<BTreeSet<_>>().len()
        };
        assert!(people(&mut approving.iter()) >= approvals, "{item} lacks a quorum");
        // The wide and the narrow path stand in for each other, and so do the address and its name.
        let kin: &[&str] = match *item {
            WIDE | NARROW => &[WIDE, NARROW],
            ADDRESS | NAMED => &[ADDRESS, NAMED],
            _ => &[item],
        };
        for (at, reject) in in_file().filter(|(at, word)| {
            word.kind == Some(VerdictKind::Reject)
                && is_trusted(word)
                && kin.contains(&word.item)
                && is_latest(*at, kin)
        }) {
            let mut overruling = approving
                .iter()
                .filter(|word| word.kind == Some(VerdictKind::Overrule) && word.knew.contains(&at));
            let is_itself_an_item = reject.item != *item && view.contains_key(reject.item);
            assert!(
                is_itself_an_item || people(&mut overruling) >= approvals,
                "{reject:?} stands against {item}"
            );
        }
    }
}

impl Branch {
    /// Records it, and notes it down unless the product refuses it.
    fn act(
        &mut self,
        words: &mut Vec<Word>,
        step: &Step,
        item: &'static str,
        kind: Option<VerdictKind>,
    ) {
        let (name, now) = (
            NAMES[step.reviewer][step.spelling],
            SystemTime::UNIX_EPOCH + Duration::from_secs(step.hour * 3600),
        );
        let Some(saw) = view(&self.workspace).remove(item).or(kind.is_none().then(String::new))
        else {
            return;
        };
        if self.workspace.assessment().terms.signers.is_some() {
            self.workspace.sign_as(name, Signer::Key(key(step.key).into()));
        }
        let outcome = match (kind, step.what) {
            (None, Move::Amend { what, retracts }) => {
                let host = "192.0.2.7:443/tcp".parse().unwrap();
                let change = match what {
                    Amendment::Narrow => {
                        Change::Narrow { path: path("/data"), to: vec![path("/data/x")] }
                    }
                    Amendment::Name => Change::NameHost { host, name: "api.test".into() },
                    Amendment::Scratch => {
                        Change::Store { path: path("/data"), storage: Storage::Scratch }
                    }
                };
                if retracts {
                    self.workspace.retract(name, change, now)
                } else {
                    self.workspace.amend(name, change, "why", now)
                }
            }
            _ => self.workspace.record(
                name,
                &[Verdict {
                    manner: Default::default(),
                    item: item.parse().unwrap(),
                    kind: kind.unwrap(),
                    note: Some("why".into()),
                }],
                None,
                now,
            ),
        };
        if outcome.is_ok() {
            words.push(Word {
                reviewer: step.reviewer,
                item,
                kind,
                key: step.key,
                saw,
                knew: self.words.clone(),
            });
            self.words.insert(words.len() - 1);
        }
    }

    fn passes(&self) -> bool {
        check_review(&self.workspace).passed()
    }
}

/// Gives how often the gate passed.
fn play(steps: &[Step], approvals: usize, mut signers: Signers) -> usize {
    let calls = ["getpid() = 1", "getppid() = 0"];
    let mut branches = [(); 2].map(|()| {
        let folder = TempDir::new().unwrap();
        Branch { workspace: open(&folder, approvals, calls[0]), folder, words: BTreeSet::new() }
    });
    let (mut words, mut evidence, mut passes) = (Vec::new(), 0, 0);
    for step in steps {
        let other = &branches[1 - step.branch];
        let (theirs, their_words) = (
            fs::read_to_string(other.workspace.review_path()).unwrap_or_default(),
            other.words.clone(),
        );
        let branch = &mut branches[step.branch];
        branch.workspace.set_terms(terms(signers));
        match step.what {
            Move::ChangeSigners => {
                let others =
                    |listed: [bool; 3]| [0, 1, 2].map(|at| at != step.reviewer || !listed[at]);
                signers = signers.map(others);
            }
            Move::Say(item, kind) => branch.act(&mut words, step, ITEMS[item], Some(kind)),
            Move::Amend { .. } => branch.act(&mut words, step, WIDE, None),
            Move::GoThrough => {
                for item in ITEMS {
                    let position = branch.workspace.proposal().position(&item.parse().unwrap());
                    if position
                        .is_some_and(|at| branch.workspace.awaits(NAMES[step.reviewer][0], at))
                    {
                        branch.act(&mut words, step, item, Some(VerdictKind::Accept));
                    }
                }
            }
            Move::NewEvidence => {
                evidence = 1 - evidence;
                branch.workspace = open(&branch.folder, approvals, calls[evidence]);
            }
            Move::Merge => {
                let ours = fs::read_to_string(branch.workspace.review_path()).unwrap_or_default();
                let merged: BTreeSet<_> =
                    ours.lines().chain(theirs.lines()).map(|line| format!("{line}\n")).collect();
                fs::write(
                    branch.workspace.review_path(),
                    merged.into_iter().rev().collect::<String>(),
                )
                .unwrap();
                branch.workspace = open(&branch.folder, approvals, calls[evidence]);
                branch.words.extend(their_words);
            }
        }
        branch.workspace.set_terms(terms(signers));
        if branch.passes() {
            passes += 1;
            assert_is_approved(&words, branch, approvals, signers);
        }
    }
    // No history is a dead end: when all three accept everything, the gate passes.
    branches[0].workspace.set_terms(terms(signers.map(|_| [true; 3])));
    for (item, reviewer) in
        ITEMS.into_iter().flat_map(|item| [0, 1, 2].map(|reviewer| (item, reviewer)))
    {
        let step = Step {
            branch: 0,
            reviewer,
            spelling: 0,
            hour: 0,
            key: reviewer,
            what: Move::GoThrough,
        };
        branches[0].act(&mut words, &step, item, Some(VerdictKind::Accept));
    }
    assert!(branches[0].passes(), "{:?}", check_review(&branches[0].workspace).failures);
    passes
}

fn check_histories(signers: Signers) {
    const CASES: u32 = 40;
    let passes = std::cell::Cell::new(0);
    let histories =
        TestRunner::new(seeded(CASES)).run(&(steps(), 1..=2_usize), |(steps, approvals)| {
            passes.set(passes.get() + play(&steps, approvals, signers));
            Ok(())
        });
    histories.unwrap();
    assert!(
        passes.get() > CASES as usize,
        "the gate passed only {} times, so little was checked",
        passes.get()
    );
}

#[test]
fn the_gate_passes_only_on_a_quorums_latest_word_with_no_reject_standing() {
    check_histories(None);
}

#[test]
fn under_a_list_of_signers_only_their_own_signed_words_count() {
    check_histories(Some([true; 3]));
}
