//! `prune`: drops the grants that the newest recording lacks.

use std::time::SystemTime;

use super::request_args::RequestArgs;
use super::signing::KeyArgs;
use super::status::fail_with_each;
use super::{Answer, Outcome, output};
use crate::derive::Item;
use crate::derive::phrases::count;
use crate::review::VerdictKind;
use crate::workspace::{Pruning, UNSEEN, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Who rejects them
    #[arg(long, value_name = "NAME")]
    reviewer: String,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    request: RequestArgs,
}

pub fn run(args: Args) -> Outcome {
    let (signer, mut project) = (args.key.signer()?, args.request.open()?);
    fail_with_each(project.errors())?;
    let (mut dropped, mut has_kept) = (0, false);
    for at in 0..project.members.len() {
        let Some(workspace) = project.get(at) else { continue };
        let id = |item: &Item| project.item_id(&project.name_of(at), &item.id);
        let Pruning { dropped: unseen, kept, why } = workspace.prunable();
        has_kept |= !kept.is_empty();
        for item in kept {
            output::tell(&format!("kept {}: {why}", id(item)));
        }
        let lines = Vec::from_iter(
            unseen.iter().map(|item| format!("dropped {}: {}", id(item), item.reason)),
        );
        let rejects =
            Vec::from_iter(unseen.iter().map(|item| {
                Verdict::new(item.id.clone(), VerdictKind::Reject, Some(UNSEEN.into()))
            }));
        let Some(workspace) = project.get_mut(at).filter(|_| !rejects.is_empty()) else { continue };
        if let Some(signer) = &signer {
            workspace.sign_as(&args.reviewer, signer.clone());
        }
        output::confirm_saved(workspace.record(
            &args.reviewer,
            &rejects,
            None,
            SystemTime::now(),
        )?)?;
        output::print_lines(lines)?;
        dropped += rejects.len();
    }
    if has_kept {
        output::tell("`verdict ITEM reject` drops a kept grant that you know to be unused.");
    }
    output::tell(&match dropped {
        0 => "Nothing was dropped.".into(),
        _ => format!(
            "Rejected {}. Sign off again; `verdict ITEM withdraw` takes one back.",
            count(dropped, "grant")
        ),
    });
    Ok(Answer::Yes)
}
