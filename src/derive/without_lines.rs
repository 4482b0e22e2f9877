//! A proposal as a bundle tells it. Line numbers would make a comment in the deployment change the bundle.

use std::collections::BTreeSet;

use super::{Conflict, Proposal};
use crate::baseline::Origin;

impl Proposal {
    pub fn without_lines(&self) -> Self {
        let mut bare = self.clone();
        let baseline = &mut bare.baseline;
        let mut files: BTreeSet<_> = baseline.inputs.iter().map(|(name, _)| name.clone()).collect();
        let conflicts = bare.items.iter_mut().filter_map(|item| match &mut item.conflict {
            Some(Conflict::Baseline(origin)) => Some(origin),
            _ => None,
        });
        let exposures = baseline.exposures.iter_mut().map(|exposure| &mut exposure.origin);
        for origin in conflicts.chain(exposures).chain(baseline.origins.values_mut()) {
            if let Origin::Line { file, .. } = origin {
                files.insert(file.clone());
                *origin = Origin::File(std::mem::take(file));
            }
        }
        let of_items = bare.items.iter_mut().flat_map(|item| {
            item.cautions
                .iter_mut()
                .chain([&mut item.reason, &mut item.avoid])
                .chain(&mut item.doubt)
        });
        let sentences = (baseline.unknowns.iter_mut())
            .flat_map(|unknown| [&mut unknown.what, &mut unknown.remedy])
            .chain(bare.notes.iter_mut().map(|note| &mut note.text))
            .chain(&mut bare.conflicts)
            .chain(of_items);
        let cited = Vec::from_iter(files.iter().map(|file| format!("{file}:")));
        sentences.for_each(|sentence| cited.iter().for_each(|file| drop_lines(sentence, file)));
        bare
    }
}

/// `file` ends in a colon.
fn drop_lines(sentence: &mut String, file: &str) {
    let ends = Vec::from_iter(sentence.rmatch_indices(file).map(|(start, _)| start + file.len()));
    for end in ends {
        let digits = sentence[end..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 {
            sentence.replace_range(end - 1..end + digits, "");
        }
    }
}
