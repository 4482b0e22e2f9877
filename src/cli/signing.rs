//! `--key`: which SSH key signs a reviewer's events.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::output;
use crate::input::Result;
use crate::review::Signer;

#[derive(clap::Args)]
pub struct KeyArgs {
    /// An SSH key that signs each event; a public key means "ask ssh-agent" [default: git's user.signingkey]
    #[arg(long, global = true, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    key: Option<PathBuf>,
    /// Do not sign, although git has a signing key
    #[arg(long, global = true, conflicts_with = "key")]
    unsigned: bool,
}

impl KeyArgs {
    /// An unusable `--key` is an error.
    /// An unusable key from git's config only warns, so that unsigned scripts keep working.
    pub fn signer(&self) -> Result<Option<Signer>> {
        if let Some(key) = &self.key {
            return Signer::from_file(key).map(Some);
        }
        let warn = |error: &_| {
            output::tell_verbatim(&format!("warning: not signing with git's key: {error}"))
        };
        Ok((!self.unsigned)
            .then(key_of_git)
            .flatten()
            .and_then(|signer| signer.inspect_err(warn).ok()))
    }
}

/// None unless git's signing key is an SSH key.
fn key_of_git() -> Option<Result<Signer>> {
    let key = git_setting(&["--type=path", "user.signingkey"])?;
    if let Some(literal) = key.strip_prefix("key::").or(key.starts_with("ssh-").then_some(&key)) {
        return Some(Signer::from_public_key(literal));
    }
    let is_ssh =
        git_setting(&["gpg.format"]).map_or(Path::new(&key).is_file(), |format| format == "ssh");
    // Where no agent holds a public key, git signs with the private one beside it.
    let beside = || Signer::from_file(Path::new(key.strip_suffix(".pub")?)).ok();
    is_ssh.then(|| Signer::from_file(Path::new(&key)).or_else(|error| beside().ok_or(error)))
}

fn git_setting(arguments: &[&str]) -> Option<String> {
    let answer =
        Command::new("git").arg("config").args(arguments).stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8(answer.stdout).ok()?.trim().to_string())
        .filter(|value| !value.is_empty())
}
