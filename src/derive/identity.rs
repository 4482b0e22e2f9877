//! Whether the request pins its workload, and the baseline runs that very image.

use super::{Inputs, Note, NoteId, Obstacle};
use crate::posture::{Workload, WorkloadRef};

pub struct Identity {
    pub workload: Workload,
    pub obstacle: Option<Obstacle>,
}

pub fn identify(inputs: &Inputs<'_>, notes: &mut Vec<Note>) -> Identity {
    let mut workload = inputs.request.workload.clone();
    let deployed = inputs.baseline.image_digest.as_ref();
    if let (None, Some(digest)) = (&workload.reference, deployed) {
        notes.push(Note::new(
            NoteId::DigestFromBaseline,
            "The request names no workload, so the image digest comes from the baseline.",
        ));
        workload.reference = Some(WorkloadRef::ImageDigest(digest.clone()));
    }
    let obstacle =
        match &workload.reference {
            None => Some(unidentified(
                "No workload is named, so there is nothing to harden.".into(),
                "IMAGE",
            )),
            Some(WorkloadRef::SkillRef(skill)) => {
                if !skill.contains('@') {
                    notes.push(Note::new(NoteId::UnpinnedWorkload, format!(
                    "The skill ref {skill} has no version, so it may come to mean other code."
                )));
                }
                None
            }
            Some(WorkloadRef::ImageDigest(image)) => check_image(image, deployed, notes),
        };
    Identity { workload, obstacle }
}

fn check_image(image: &str, deployed: Option<&String>, notes: &mut Vec<Note>) -> Option<Obstacle> {
    let Some(digits) = digest_digits(image) else {
        let what = format!("`{image}` is not an image digest, and a tag can move to other code.");
        return Some(unidentified(what, image));
    };
    if digits.len() < 64 {
        let text = "The image digest is abbreviated; give all 64 digits to pin the image.";
        notes.push(Note::new(NoteId::UnpinnedWorkload, text));
    }
    if let Some(other) = deployed.filter(|other| !other.contains(&format!(":{digits}"))) {
        notes.push(Note::new(
            NoteId::BaselineImage,
            format!("The baseline deploys another image, {other}."),
        ));
    }
    None
}

/// The hex digits of `[name@]sha256:…`, which may be cut short with dots.
fn digest_digits(image: &str) -> Option<String> {
    let digest = image.rsplit_once('@').map_or(image, |(_, digest)| digest).to_ascii_lowercase();
    let (algorithm, digits) = digest.split_once(':')?;
    let digits = digits.trim_end_matches(['.', '…']);
    let longest = match algorithm {
        "sha256" => 64,
        "sha512" => 128,
        _ => return None,
    };
    ((1..=longest).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_hexdigit()))
        .then(|| digits.to_string())
}

fn unidentified(what: String, image: &str) -> Obstacle {
    let image = shell_words::quote(image);
    let remedy = format!(
        "set `workload.image_digest` to what `docker image inspect --format '{{{{index .RepoDigests 0}}}}' {image}` \
         prints (`{{{{.Id}}}}` for an image that was never pushed), or set `workload.skill_ref`"
    );
    Obstacle { what, remedy }
}
