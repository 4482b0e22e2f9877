//! A proposal as a bundle tells it. Line numbers would make a comment in the deployment change the bundle.

use std::collections::BTreeSet;

use super::{Conflict, Proposal};
use crate::baseline::Origin;

impl Proposal {
    pub fn without_lines(&self) -> Self {
        let mut bare = self.clone();
        let baseline = &mut bare.baseline;
        let mut origins = BTreeSet::new();
        let conflicts = bare.items.iter_mut().filter_map(|item| match &mut item.conflict {
            Some(Conflict::Baseline(origin)) => Some(origin),
            _ => None,
        });
        let exposures = baseline.exposures.iter_mut().map(|exposure| &mut exposure.origin);
        for origin in conflicts.chain(exposures).chain(baseline.origins.values_mut()) {
            if let Origin::Line { file, .. } = origin {
                origins.insert(file.clone());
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
        let files = self.baseline.inputs.iter().map(|input| &input.0).chain(&origins);
        let ends_in_a_file = |text: &str| files.clone().any(|file| text.ends_with(file));
        sentences.for_each(|sentence| drop_lines(sentence, ends_in_a_file));
        bare
    }
}

fn drop_lines(sentence: &mut String, ends_in_a_file: impl Fn(&str) -> bool) {
    for colon in Vec::from_iter(sentence.rmatch_indices(':').map(|(at, _)| at)) {
        let digits = sentence[colon + 1..].bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 && ends_in_a_file(&sentence[..colon]) {
            sentence.replace_range(colon..=colon + digits, "");
        }
    }
}
