//! SSH signatures on events, in the form that `ssh-keygen -Y` makes and verifies.

mod agent;
mod allowed;
mod signer;
mod trust;

pub use allowed::AllowedSigners;
pub use signer::Signer;
pub use trust::{Distrust, Trust};

use ssh_key::{HashAlg, SshSig};

use super::Event;

const NAMESPACE: &str = "sandbox-harden";

impl Event {
    /// What a signature covers: the line as a shell would print it, without the signature.
    fn signed_bytes(&self) -> Vec<u8> {
        format!("{}\n", self.text).into_bytes()
    }

    /// None if it has none, or one that is not an SSH signature.
    fn ssh_signature(&self) -> Option<SshSig> {
        const WIDTH: usize = 70;
        let rows: Vec<_> = self
            .signature
            .as_ref()?
            .as_bytes()
            .chunks(WIDTH)
            .map(String::from_utf8_lossy)
            .collect();
        let armored = format!(
            "-----BEGIN SSH SIGNATURE-----\n{}\n-----END SSH SIGNATURE-----\n",
            rows.join("\n")
        );
        SshSig::from_pem(armored).ok()
    }

    /// The key that made its signature, as `ssh-keygen -l` names it, if that signature fits it.
    /// Only a list of allowed signers says whose key that is.
    pub fn signing_key(&self) -> Option<String> {
        self.verified_key().map(|key| key.fingerprint(HashAlg::Sha256).to_string())
    }

    fn verified_key(&self) -> Option<ssh_key::PublicKey> {
        let signature = self.ssh_signature()?;
        let key = ssh_key::PublicKey::from(signature.public_key().clone());
        key.verify(NAMESPACE, &self.signed_bytes(), &signature).ok().map(|()| key)
    }
}
