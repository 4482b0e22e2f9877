//! `amend`: a reviewer's change to the proposal.

use std::collections::BTreeSet;
use std::time::SystemTime;

use super::request_args::RequestArgs;
use super::signing::KeyArgs;
use super::{Answer, Outcome, output};
use crate::catalog::Invalid;
use crate::derive::phrases::list;
use crate::derive::{Change, ItemId, Note, Storage};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Destination};
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    disable_help_subcommand = true,
    subcommand_value_name = "CHANGE",
    subcommand_help_heading = "Changes"
)]
pub struct Args {
    #[command(subcommand)]
    change: ChangeArgs,
    /// Who makes the amendment (required)
    #[arg(long, global = true, value_name = "NAME")]
    reviewer: Option<String>,
    /// Why (required, unless with --retract)
    #[arg(long, global = true, value_name = "TEXT", alias = "note", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Take back the amendment that made this change
    #[arg(long, global = true)]
    retract: bool,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    request: RequestArgs,
}

#[derive(clap::Subcommand)]
enum ChangeArgs {
    /// Add a documented grant
    Add {
        /// Such as capability:CAP_KILL, host:api.example.com:443/tcp, path:/var/cache/app or syscall:flock
        item: String,
    },
    /// Replace a path by one or more paths inside it
    #[command(visible_alias = "split")]
    Narrow {
        /// The granted path
        #[arg(value_parser = path)]
        path: AbsPath,
        /// The paths to grant in its place
        #[arg(required = true, value_parser = path)]
        to: Vec<AbsPath>,
    },
    /// Give an address a host name
    Name {
        /// The granted address, such as 192.0.2.20:9000/tcp
        #[arg(value_parser = destination)]
        address: Destination,
        /// The name that the workload knows it by
        host_name: String,
    },
    /// Drop one set of related calls
    Drop {
        /// The name of the set
        set: String,
    },
    /// Mark a path as scratch: it starts empty on every run
    Scratch {
        /// The granted path
        #[arg(value_parser = path)]
        path: AbsPath,
    },
    /// Mark a path as data: it keeps its contents
    Data {
        /// The granted path
        #[arg(value_parser = path)]
        path: AbsPath,
    },
}

fn path(text: &str) -> Result<AbsPath, Invalid> {
    text.strip_prefix("path:").unwrap_or(text).parse()
}

fn destination(text: &str) -> Result<Destination, Invalid> {
    text.strip_prefix("host:").unwrap_or(text).parse()
}

pub fn run(args: Args) -> Outcome {
    let change = match args.change {
        ChangeArgs::Add { item } => Change::Add(item.parse().map_err(Error::from)?),
        ChangeArgs::Drop { set } => Change::DropSet(set),
        ChangeArgs::Narrow { path, to } => Change::Narrow { path, to },
        ChangeArgs::Name { address, host_name } => {
            Change::NameHost { host: address, name: host_name }
        }
        ChangeArgs::Scratch { path } => Change::Store { path, storage: Storage::Scratch },
        ChangeArgs::Data { path } => Change::Store { path, storage: Storage::Data },
    };
    let reviewer = args
        .reviewer
        .ok_or_else(|| Error::new("an amendment takes a reviewer", "add --reviewer NAME"))?;
    if !args.retract && args.reason.is_none() {
        return Err(Error::new("an amendment takes a reason", "add --reason TEXT").into());
    }
    let signer = args.key.signer()?;
    let mut workspace = args.request.flags.open_one(args.request.request)?;
    if let Some(signer) = signer {
        workspace.sign_as(&reviewer, signer);
    }
    let known_notes = notes(&workspace);
    let were_open = open_items(&workspace);
    let done = format!("{}{change}", if args.retract { "took back: " } else { "" });
    output::confirm_saved(if args.retract {
        workspace.retract(&reviewer, change, SystemTime::now())?
    } else {
        workspace.amend(&reviewer, change, &args.reason.unwrap_or_default(), SystemTime::now())?
    })?;
    let open = open_items(&workspace);
    output::tell(&format!("{done}; {} open", open.len()));
    if !open.is_subset(&were_open) {
        output::tell(&format!("now open: {}", list(open.difference(&were_open))));
    }
    for note in notes(&workspace).iter().filter(|note| !known_notes.contains(note)) {
        super::notes::tell(note);
    }
    Ok(Answer::Yes)
}

fn open_items(workspace: &Workspace) -> BTreeSet<ItemId> {
    workspace
        .assessment()
        .open_items(workspace.proposal())
        .map(|(item, _)| item.id.clone())
        .collect()
}

fn notes(workspace: &Workspace) -> Vec<Note> {
    [workspace.proposal().notes.as_slice(), &workspace.assessment().notes].concat()
}
