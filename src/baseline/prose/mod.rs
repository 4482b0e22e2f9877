//! A baseline in words. Every word must belong to a known phrase.

mod meaning;
mod phrases;
mod stated;

use self::phrases::{Fact, PHRASES, VOCABULARY};
use self::stated::Stated;
use super::{Baseline, Origin};
use crate::catalog::Arch;
use crate::input::prose::{MOST_PROSE_BYTES, STOP, Word, quote, words};
use crate::input::{Error, Result};

/// What may stand between two phrases.
const JOINTS: [&str; 10] = [",", STOP, "and", "with", "but", "plus", "+", "&", "/", "then"];

/// One phrase of the prose.
struct Statement<'a> {
    fact: Fact,
    quoted: &'a str,
    words: &'a [Word<'a>],
    values: Vec<&'a str>,
}

pub fn read(text: &str, origin: Origin, arch: Arch) -> Result<Baseline> {
    if text.len() > MOST_PROSE_BYTES {
        return Err(Error::new(
            "the text is no kind of baseline file, and over the limit of 32 KiB for a description",
            REMEDY,
        ));
    }
    let words = with_negation_repeated(words(text));
    let is_joint =
        |at: usize| words.get(at).is_none_or(|word| JOINTS.contains(&word.plain.as_str()));
    let mut stated = Stated::default();
    let (mut at, mut clause_start, mut is_empty) = (0, 0, true);
    while at < words.len() {
        let fits = PHRASES.iter().rev().flat_map(|(phrase, fact)| {
            VOCABULARY.fits(phrase, &words, at).into_iter().map(move |fit| (fit, *fact))
        });
        match fits
            .filter(|(fit, _)| fit.end > at && (is_joint(fit.end) || words[fit.end].follows_dash))
            .max_by_key(|(fit, _)| fit.end)
        {
            Some((fit, fact)) => {
                let values = words[fit.list].iter().map(|word| word.written);
                let values = values.filter(|value| {
                    ![",", "and", "or", "&"].contains(&value.to_lowercase().as_str())
                });
                let words = &words[at..fit.end];
                stated.add(&Statement {
                    fact,
                    quoted: quote(text, words),
                    words,
                    values: values.collect(),
                })?;
                (at, is_empty) = (fit.end, false);
            }
            None if is_joint(at) => at += 1,
            None => {
                return Err(not_understood(
                    text,
                    &words[clause_start.min(at)..],
                    at - clause_start.min(at),
                ));
            }
        }
        if words
            .get(at.wrapping_sub(1))
            .is_some_and(|word| [",", STOP].contains(&word.plain.as_str()))
        {
            clause_start = at;
        }
    }
    if is_empty {
        return Err(Error::new("the baseline states nothing", REMEDY));
    }
    Ok(stated.into_baseline(&origin, arch))
}

const REMEDY: &str = "use phrases such as \"docker default seccomp, drop all caps except \
    NET_BIND_SERVICE, egress only to api.example.com:443, read-only root with /tmp writable\", \
    or give the deployment's files; docs/baselines.md lists the phrases";

/// "No network or capabilities" is "no network, no capabilities".
fn with_negation_repeated(words: Vec<Word<'_>>) -> Vec<Word<'_>> {
    const SUBJECTS: &str = "$caps|$seccomp|$egress|$rw|$aside|ingress|inbound|host";
    let mut negation = None;
    let mut repeated = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let joins_directions =
            at > 0 && ["inbound", "ingress"].contains(&words[at - 1].plain.as_str());
        match word.plain.as_str() {
            "no" | "without" => negation = Some(word),
            "or" | "nor"
                if !joins_directions && !VOCABULARY.fits(SUBJECTS, &words, at + 1).is_empty() =>
            {
                if let Some(negation) = negation {
                    repeated.push(Word { plain: ",".into(), ..word.clone() });
                    repeated.push(Word { span: word.span.clone(), ..negation.clone() });
                    continue;
                }
            }
            joint if JOINTS.contains(&joint) => negation = None,
            _ => {}
        }
        repeated.push(word.clone());
    }
    repeated
}

/// Names the clause in which the word at `failed` stands.
fn not_understood(text: &str, words: &[Word<'_>], failed: usize) -> Error {
    let is_end = |word: &Word<'_>| [",", STOP].contains(&word.plain.as_str());
    let end = words[failed..].iter().position(is_end).map_or(words.len(), |length| failed + length);
    let clause = quote(text, &words[..end]);
    let line = 1 + text[..words[failed].span.start].matches('\n').count() as u64;
    // What follows `=` may be an environment value.
    let clause = clause.split_once('=').map_or(clause.to_string(), |(name, _)| format!("{name}=…"));
    Error::new(format!("the baseline clause \"{clause}\" is not understood"), REMEDY).at_line(line)
}

#[cfg(test)]
mod tests;
