//! The two requests that we make of ssh-agent, over its local socket. The agent crates want an older `ssh-key`.

use std::io;

use ssh_key::{PublicKey, Signature};

use crate::input::{Error, Result};

const LIST_KEYS: u8 = 11;
const KEYS: u8 = 12;
const SIGN: u8 = 13;
const SIGNATURE: u8 = 14;
/// Without it the agent signs with SHA-1 for an RSA key, which SSH signatures forbid.
const RSA_WITH_SHA_512: u32 = 4;

const REMEDY: &str = "start ssh-agent and add the key with `ssh-add`, or give --key a private \
    key that has no passphrase";

pub fn require(key: &PublicKey) -> Result<()> {
    let (keys, wanted) = (ask(&[LIST_KEYS], KEYS)?, blob(key));
    match memchr::memmem::find(&keys, &wanted) {
        Some(_) => Ok(()),
        None => Err(Error::new("ssh-agent does not hold the key", REMEDY)),
    }
}

pub fn sign(key: &PublicKey, data: &[u8]) -> Result<Signature> {
    let flags = if key.key_data().is_rsa() { RSA_WITH_SHA_512 } else { 0 };
    let answer =
        ask(&[&[SIGN][..], &blob(key), &counted(data), &flags.to_be_bytes()].concat(), SIGNATURE)?;
    let signature =
        answer.get(size_of::<u32>()..).and_then(|bytes| Signature::try_from(bytes).ok());
    signature.ok_or_else(|| Error::new("ssh-agent's answer is not a signature", REMEDY))
}

fn blob(key: &PublicKey) -> Vec<u8> {
    counted(&key.to_bytes().unwrap_or_default())
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// The answer's body, if it is of the kind `expected`.
fn ask(request: &[u8], expected: u8) -> Result<Vec<u8>> {
    let answer = exchange(request)
        .map_err(|error| Error::new(format!("ssh-agent cannot be reached: {error}"), REMEDY))?;
    let body = answer.strip_prefix(&[expected]).map(<[u8]>::to_vec);
    body.ok_or_else(|| Error::new("ssh-agent refused to use the key", REMEDY))
}

#[cfg(unix)]
fn exchange(request: &[u8]) -> io::Result<Vec<u8>> {
    use std::io::{Read, Write};

    /// Long enough to touch a security key or to confirm a prompt.
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);
    const LONGEST_ANSWER: u32 = 256 << 10;
    let socket = std::env::var_os("SSH_AUTH_SOCK")
        .ok_or_else(|| io::Error::other("SSH_AUTH_SOCK is not set"))?;
    let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(&counted(request))?;
    let mut length = [0; size_of::<u32>()];
    stream.read_exact(&mut length)?;
    let mut answer = vec![0; u32::from_be_bytes(length).min(LONGEST_ANSWER) as usize];
    stream.read_exact(&mut answer)?;
    Ok(answer)
}

#[cfg(not(unix))]
fn exchange(_request: &[u8]) -> io::Result<Vec<u8>> {
    Err(io::Error::other("this system has no Unix sockets"))
}
