//! `recorder`.

use super::Outcome;
use crate::input::Error;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Outcome {
    Err(Error::new("this command is not built", "use another").into())
}
