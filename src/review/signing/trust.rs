//! Which of a review's events the allowed signers vouch for.

use std::collections::HashMap;

use ssh_key::{HashAlg, PublicKey};

use super::AllowedSigners;
use crate::review::Event;

/// Why an event does not count. Completes "the event …".
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Distrust {
    #[error("is not signed")]
    Unsigned,
    #[error("has a signature that does not fit it, so it was edited")]
    Edited,
    #[error(
        "is signed with the key {0}, which the allowed signers do not give that reviewer at that date"
    )]
    UnknownSigner(String),
    #[error("is signed with the key that {0} uses, and one key is one reviewer")]
    SharedKey(String),
}

#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// By event id. Verifying is slow, so each signature is verified once.
    keys: HashMap<String, PublicKey>,
    doubts: HashMap<String, Distrust>,
}

impl Trust {
    /// `events` are all of the review's, oldest first.
    pub fn update(&mut self, signers: &AllowedSigners, events: Vec<&Event>) {
        let mut first_users = HashMap::new();
        self.doubts.clear();
        for event in events {
            if !self.keys.contains_key(&event.id) {
                self.keys.extend(event.verified_key().map(|key| (event.id.clone(), key)));
            }
            let doubt = match self.keys.get(&event.id) {
                None if event.signature.is_some() => Some(Distrust::Edited),
                None => Some(Distrust::Unsigned),
                Some(key) => {
                    let name = key.fingerprint(HashAlg::Sha256).to_string();
                    if signers.admits(key.key_data(), event) {
                        let first: &Event = first_users.entry(name).or_insert(event);
                        (first.author != event.author)
                            .then(|| Distrust::SharedKey(first.reviewer.clone()))
                    } else {
                        Some(Distrust::UnknownSigner(name))
                    }
                }
            };
            self.doubts.extend(doubt.map(|doubt| (event.id.clone(), doubt)));
        }
    }

    pub fn doubt(&self, id: &str) -> Option<&Distrust> {
        self.doubts.get(id)
    }

    pub fn is_whole(&self) -> bool {
        self.doubts.is_empty()
    }
}
