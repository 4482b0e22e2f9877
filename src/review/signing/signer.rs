//! A key to sign with: one in a file, or one that ssh-agent holds.

use std::path::Path;

use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use super::{NAMESPACE, agent};
use crate::input::{Error, NamedFile, Result, Text};
use crate::review::Event;

#[derive(Clone, Debug)]
pub enum Signer {
    Key(Box<PrivateKey>),
    Agent(Box<PublicKey>),
}

impl Signer {
    /// A private key signs by itself. For a public or an encrypted one, the agent must hold it.
    pub fn from_file(path: &Path) -> Result<Self> {
        let text = Text::read(&NamedFile::at(path))?;
        let signer = match PrivateKey::from_openssh(text.content.trim()) {
            Ok(key)
                if key.is_encrypted()
                    || key.key_data().is_sk_ed25519()
                    || key.key_data().is_sk_ecdsa_p256() =>
            {
                let what = if key.is_encrypted() { "is encrypted" } else { "is on a security key" };
                Self::from_agent(key.public_key().clone()).map_err(|error| {
                    Error::new(format!("the key {what}, and {}", error.problem), error.remedy)
                })
            }
            Ok(key) => Ok(Self::Key(Box::new(key))),
            Err(_) => Self::from_public_key(&text.content),
        };
        signer.map_err(|error| error.in_file(&text.name))
    }

    pub fn from_public_key(line: &str) -> Result<Self> {
        // The text is not quoted: it may be a private key in another form.
        let not_a_key = |_| {
            Error::new(
                "this is not an SSH key in OpenSSH's format",
                "give a key from `ssh-keygen -t ed25519`, or its .pub file if ssh-agent holds it",
            )
        };
        Self::from_agent(PublicKey::from_openssh(line.trim()).map_err(not_a_key)?)
    }

    fn from_agent(key: PublicKey) -> Result<Self> {
        agent::require(&key)?;
        Ok(Self::Agent(Box::new(key)))
    }

    pub fn sign(&self, event: &mut Event) -> Result<()> {
        let failed = |error: ssh_key::Error| {
            Error::new(
                format!("cannot sign with this key: {error}"),
                "use an Ed25519, ECDSA or RSA key",
            )
        };
        let (message, hash) = (event.signed_bytes(), HashAlg::Sha512);
        let signature = match self {
            Self::Key(key) => key.sign(NAMESPACE, hash, &message),
            Self::Agent(key) => {
                let signature = agent::sign(
                    key,
                    &SshSig::signed_data(NAMESPACE, hash, &message).map_err(failed)?,
                )?;
                SshSig::new(key.key_data().clone(), NAMESPACE, hash, signature)
            }
        };
        let armored =
            signature.and_then(|signature| signature.to_pem(LineEnding::LF)).map_err(failed)?;
        event.signature = Some(armored.lines().filter(|row| !row.starts_with("-----")).collect());
        Ok(())
    }
}
