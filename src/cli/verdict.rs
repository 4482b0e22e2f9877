//! `verdict`: what a key in the workbench records.

use std::time::SystemTime;

use super::request_args::WorkspaceFlags;
use super::signing::KeyArgs;
use super::status::fail_with_each;
use super::{Answer, Outcome, notes, output};
use crate::derive::{Grouped, ItemId};
use crate::input::Error;
use crate::project::Project;
use crate::review::{Day, Manner, Refusal, ReviewerKey, Signer, Standing, Status, VerdictKind};
use crate::workspace::{Verdict, Workspace};

#[derive(clap::Args)]
#[command(
    override_usage = "sandbox-harden verdict [REQUEST] ITEM accept|reject|relax|overrule|withdraw|note \
        --reviewer NAME [--note TEXT]"
)]
pub struct Args {
    /// The request file or project, the item's id as `items` lists it, and the verdict
    #[arg(required = true, num_args = 1.., value_name = "REQUEST ITEM VERDICT")]
    words: Vec<String>,
    /// Who gives the verdict
    #[arg(long, value_name = "NAME")]
    reviewer: String,
    /// A reviewer's note for the item's thread; for relax and overrule, the reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// The last day on which an accept, relax or overrule counts; after it the item reopens
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<Day>,
    /// With a sign-off: also approve later builds of this image, once a recording of each shows nothing new
    #[arg(long)]
    rebuilds: bool,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    flags: WorkspaceFlags,
}

pub fn run(args: Args) -> Outcome {
    let (request, item, kind) = match args.words.as_slice() {
        [item, kind] => (None, item.as_str(), kind),
        [request, item, kind] => match super::request_args::split_item(request.as_ref(), item)? {
            Some((own, id)) => (Some(own), id, kind),
            None => (Some(request.into()), item.as_str(), kind),
        },
        _ => {
            return Err(Error::new(
                "this takes a request, an item and a verdict",
                "write: verdict REQUEST ITEM accept --reviewer NAME",
            )
            .into());
        }
    };
    let kind = kind.parse().map_err(|_| {
        Error::new(
            format!("`{kind}` is not a verdict"),
            "write accept, reject, relax, overrule, withdraw or note",
        )
    })?;
    let manner = if args.rebuilds { Manner::WithRebuilds } else { Manner::Plain };
    let verdict =
        Verdict { item: item.parse().map_err(Error::from)?, kind, note: args.note, manner };
    let signer = args.key.signer()?;
    let (mut project, by) = (args.flags.open(request)?, (args.reviewer.as_str(), signer));
    let is_lone = project.is_lone();
    match project.get_mut(0).filter(|_| is_lone) {
        Some(only) => {
            record(only, by, &verdict, args.until)?.iter().for_each(notes::tell);
            Ok(Answer::Yes)
        }
        None => record_in_each(project, by, &verdict, args.until),
    }
}

/// Records the verdict, and says where the item stands. Gives the notes that a sign-off covers.
fn record(
    workspace: &mut Workspace,
    (reviewer, signer): (&str, Option<Signer>),
    verdict: &Verdict,
    until: Option<Day>,
) -> Result<Vec<String>, Refusal> {
    if let Some(signer) = signer {
        workspace.sign_as(reviewer, signer);
    }
    let is_sign_off = verdict.item == ItemId::SignOff && verdict.kind.grants();
    let briefing = if is_sign_off {
        workspace.briefing(&ReviewerKey::of(reviewer))
    } else {
        Default::default()
    };
    output::confirm_saved(workspace.record(
        reviewer,
        std::slice::from_ref(verdict),
        until,
        SystemTime::now(),
    )?)?;
    briefing
        .changes
        .iter()
        .flatten()
        .for_each(|change| output::tell(&format!("changed: {change}")));
    let (proposal, assessment) = (workspace.proposal(), workspace.assessment());
    if let Some((item, status)) =
        assessment.statuses(proposal).find(|(item, _)| item.id == verdict.item)
    {
        let open = assessment.open_items(proposal).count();
        output::tell(&format!(
            "{} is {status}; {open} open; risk {}",
            item.id, assessment.risk.level
        ));
        match status {
            Status::Rejected => {
                output::tell(&format!("without it, {}", assessment.consequence(item, proposal)))
            }
            Status::Disputed => output::tell(
                "a reject stands until its author lifts it, or a full quorum gives `overrule --note REASON`",
            ),
            _ => {}
        }
        let is_unsigned = !workspace.signs_for(&ReviewerKey::of(reviewer));
        if is_unsigned && assessment.terms.signers.is_some() {
            output::tell("warning: the policy counts only signed verdicts; give --key");
        }
        if status.is_open() {
            assessment
                .objections(item, workspace.review())
                .iter()
                .for_each(|objection| output::tell(objection));
        }
    }
    Ok(briefing.notes)
}

/// A verdict on a bare id goes to every workload that has the item. An approval goes only where it adds one.
fn record_in_each(
    mut project: Project,
    (reviewer, signer): (&str, Option<Signer>),
    given: &Verdict,
    until: Option<Day>,
) -> Outcome {
    fail_with_each(project.errors())?;
    let standing_in = |workspace: &Workspace| {
        let position = workspace.proposal().position(&given.item)?;
        workspace.assessment().standings.get(position).cloned()
    };
    if project.workspaces().all(|(_, workspace)| standing_in(workspace).is_none()) {
        let problem = format!("no workload has the item {}", given.item);
        return Err(Error::new(problem, "`sandbox-harden items` lists them").into());
    }
    let (mut judged, mut refusals, mut covered) = (0, Vec::new(), Grouped::default());
    for member in &mut project.members {
        let Ok(workspace) = &mut member.workspace else { continue };
        let is_approval = matches!(given.kind, VerdictKind::Accept | VerdictKind::Relax);
        let wants_it = |Standing { status, judges, .. }| {
            !is_approval
                || given.manner == Manner::WithRebuilds
                || status.is_open()
                || (status.is_granted() && !judges.contains(&ReviewerKey::of(reviewer)))
        };
        if standing_in(workspace).is_some_and(wants_it) {
            output::tell(&format!("{}:", member.name));
            match record(workspace, (reviewer, signer.clone()), given, until) {
                Ok(notes) => covered.add(Some(&member.name), notes),
                Err(refusal) => {
                    output::tell(&refusal.error().problem);
                    refusals.push(refusal);
                }
            }
            judged += 1;
        }
    }
    notes::tell_each(&covered);
    if judged == 0 {
        output::tell(&format!(
            "{} is open in no workload; name one as WORKLOAD/ID to judge it again",
            given.item
        ));
    }
    refusals.into_iter().next().map_or(Ok(Answer::Yes), Err)
}
