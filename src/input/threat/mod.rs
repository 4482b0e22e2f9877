//! The threat context: what its prose says of exposure and of what the workload must not do.

mod phrases;
#[cfg(test)]
mod tests;

use self::phrases::Claim::{self, *};
use self::phrases::{
    AFTER_A_NOUN, BEFORE_A_VERB, CONCESSIONS, EXCEPT, EXCEPTIONS, IDIOMS, NEGATION, NOUNS,
    PROHIBITIONS, STATEMENTS, Table, UNTRUSTED, VOCABULARY,
};
use super::prose::{MOST_PROSE_BYTES, STOP, Word, quote, words};

/// Each `Option` holds the clause that says so, for the rationale to quote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreatContext {
    /// The whole prose, scrubbed.
    pub text: String,
    /// What each clause that we know was taken to mean, in our own words.
    pub understood: Vec<String>,
    /// The other clauses, kept for the reviewer.
    pub not_understood: Vec<String>,
    pub untrusted_input: Option<String>,
    /// Others connect to it.
    pub takes_inbound: Option<String>,
    pub forbids_inbound: Option<String>,
    /// It calls out, so "no egress" cannot be assumed.
    pub needs_egress: Option<String>,
    /// It calls hosts that no list can name, such as webhooks or users' URLs.
    pub unbounded_egress: Option<String>,
    pub forbids_egress: Option<String>,
    /// It writes results or state, so scratch space alone cannot be assumed.
    pub needs_writes: Option<String>,
    pub forbids_writes: Option<String>,
    pub forbids_capabilities: Option<String>,
}

/// A clause, and the word that joins it to the one before.
struct Clause<'a> {
    joint: &'a str,
    words: &'a [Word<'a>],
}

/// What one clause was taken to claim.
struct ClauseClaims {
    quoted: String,
    claims: Vec<Claim>,
}

impl ThreatContext {
    pub fn read(prose: &str) -> Self {
        let mut context = Self { text: prose.to_string(), ..Self::default() };
        // Whole sentences only: half of one may say the opposite.
        let last_stop =
            || prose.as_bytes()[..MOST_PROSE_BYTES].iter().rposition(|byte| b";\n".contains(byte));
        let (read, unread) = prose.split_at(if prose.len() > MOST_PROSE_BYTES {
            last_stop().unwrap_or(0)
        } else {
            prose.len()
        });
        let words = with_directions_joined(words(read));
        let mut readings = Vec::new();
        for sentence in words.split(|word| word.plain == STOP) {
            read_sentence(prose, &clauses(sentence), &mut readings);
        }
        let is_claimed = |claim| readings.iter().any(|reading| reading.claims.contains(&claim));
        let (calls, serves) = (is_claimed(NeedsEgress), is_claimed(TakesInbound));
        for ClauseClaims { quoted, mut claims } in readings {
            // "No internet" still allows an internal network, so drop the claim if another clause
            // says that traffic flows.
            if claims.contains(&ForbidsInternet)
                && (calls || (serves && claims.contains(&ForbidsInbound)))
            {
                claims.clear();
            }
            claims.iter().for_each(|claim| context.record(*claim, &quoted));
            if claims.is_empty() {
                context.not_understood.push(quoted);
            }
        }
        context
            .not_understood
            .extend((!unread.is_empty()).then(|| "everything past the limit of 32 KiB".into()));
        context
    }

    fn record(&mut self, claim: Claim, clause: &str) {
        let (field, meaning) = match claim {
            UntrustedInput => (&mut self.untrusted_input, "handles untrusted input"),
            TakesInbound => (&mut self.takes_inbound, "takes inbound connections"),
            ForbidsInbound => (&mut self.forbids_inbound, "no inbound connections"),
            NeedsEgress => (&mut self.needs_egress, "makes outbound connections"),
            UnboundedEgress => (&mut self.unbounded_egress, "calls hosts that no list can name"),
            ForbidsEgress | ForbidsInternet => {
                (&mut self.forbids_egress, "no outbound connections")
            }
            NeedsWrites => (&mut self.needs_writes, "writes results or state"),
            ForbidsWrites => (&mut self.forbids_writes, "no writes"),
            ForbidsCapabilities => (&mut self.forbids_capabilities, "no capabilities"),
        };
        if field.is_none() {
            *field = Some(clause.to_string());
            self.understood.push(meaning.to_string());
        }
    }
}

fn read_sentence(prose: &str, clauses: &[Clause<'_>], readings: &mut Vec<ClauseClaims>) {
    // The negation that a list may share, and whether its own clause was a prohibition.
    let mut negation: Option<(&Word<'_>, bool)> = None;
    for (clause, is_alternative) in clauses.iter().zip(alternatives(clauses)) {
        let quoted = quote(prose, clause.words).to_string();
        let own = clause.words.iter().find(|word| is_negation(word));
        let shared = negation.filter(|_| is_alternative && own.is_none());
        if let Some((word, is_sure)) = shared {
            let prohibited = prohibitions(&[std::slice::from_ref(word), clause.words].concat());
            // In "no inbound, downloads from A or B", the "no" does not apply to the list.
            if !prohibited.is_empty() || clause.joint != "," {
                let claims = if is_sure { prohibited } else { Vec::new() };
                readings
                    .push(ClauseClaims {
                        quoted: format!("{} … {quoted}", word.written), claims
                    });
                continue;
            }
        }
        let prohibited = prohibitions(clause.words);
        // "Online or offline" forbids nothing.
        let is_a_choice = clause.joint == "or" && negation.is_none();
        negation = own.map(|word| (word, !prohibited.is_empty()));
        if let Some(before) = readings.last_mut().filter(|before| concedes(before, clause.words)) {
            before.quoted = format!("{} … {quoted}", before.quoted);
            before.claims = conceded(&before.claims);
        } else if prohibited.is_empty() {
            readings.push(ClauseClaims { quoted, claims: claims(clause.words) });
        } else {
            let claims = if is_a_choice { Vec::new() } else { prohibited };
            readings.push(ClauseClaims { quoted, claims });
        }
    }
}

fn is_one_of(choices: &str, word: &Word<'_>) -> bool {
    VOCABULARY.fits_whole(choices, std::slice::from_ref(word))
}

fn is_negation(word: &Word<'_>) -> bool {
    is_one_of(NEGATION, word)
}

fn matching(table: &Table, fits: impl Fn(&str) -> bool) -> Vec<Claim> {
    table.iter().filter(|(phrase, _)| fits(phrase)).flat_map(|row| row.1.to_vec()).collect()
}

fn prohibitions(words: &[Word<'_>]) -> Vec<Claim> {
    matching(PROHIBITIONS, |phrase| VOCABULARY.fits_whole(phrase, words))
}

/// Whether the words take back part of the clause before them, as in "no egress; only DNS".
fn concedes(before: &ClauseClaims, words: &[Word<'_>]) -> bool {
    let starts_so = |phrase: &&str| !VOCABULARY.fits(phrase, words, 0).is_empty();
    !conceded(&before.claims).is_empty() && CONCESSIONS.iter().any(starts_so)
}

/// Turns prohibitions that have an exception into needs: "no egress except DNS" means that it needs egress.
fn conceded(claims: &[Claim]) -> Vec<Claim> {
    let need = |claim: &Claim| match claim {
        ForbidsEgress | ForbidsInternet => Some(NeedsEgress),
        ForbidsWrites => Some(NeedsWrites),
        ForbidsInbound if claims.len() == 1 => Some(TakesInbound),
        _ => None,
    };
    claims.iter().filter_map(need).collect()
}

/// What a clause claims that is no prohibition.
fn claims(words: &[Word<'_>]) -> Vec<Claim> {
    let excepted = matching(EXCEPTIONS, |phrase| {
        VOCABULARY.fits_inside(&format!("{phrase} ,? {EXCEPT}"), words)
    });
    // What stands before "without" holds; any other negation may cover the whole clause.
    let words = words.split(|word| word.plain == "without").next().unwrap_or_default();
    if !excepted.is_empty() || words.iter().any(is_negation) {
        return excepted;
    }
    let mut words = without_non(words);
    let mut claims = matching(UNTRUSTED, |phrase| VOCABULARY.fits_inside(phrase, &words));
    clear_nouns(&mut words);
    claims.extend(take_idioms(&mut words));
    claims.extend(matching(STATEMENTS, |phrase| VOCABULARY.fits_inside(phrase, &words)));
    claims
}

/// "Non" negates the next word alone.
fn without_non<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let is_non = |at: usize| words[at].plain == "non";
    let is_kept = |at: &usize| !is_non(*at) && !at.checked_sub(1).is_some_and(is_non);
    (0..words.len()).filter(is_kept).map(|at| words[at].clone()).collect()
}

fn clear_nouns(words: &mut [Word<'_>]) {
    for at in 1..words.len() {
        if !NOUNS.contains(&words[at].plain.as_str()) || is_one_of(BEFORE_A_VERB, &words[at - 1]) {
            continue;
        }
        let is_owned = is_one_of("user|users|customer|customers|untrusted", &words[at - 1]);
        let follows_a_verb = words[..at].iter().rev().take(4).any(|word| word.plain.ends_with('s'));
        let ends_its_phrase = words.get(at + 1).is_none_or(|next| is_one_of(AFTER_A_NOUN, next));
        let is_an_object = at == 1 && words[0].plain.ends_with('s');
        if is_owned || is_an_object || (follows_a_verb && ends_its_phrase) {
            words[at].plain.clear();
        }
    }
}

/// Clears the words of each idiom, so that no statement reads them in their other sense.
fn take_idioms(words: &mut [Word<'_>]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (phrase, meant) in IDIOMS {
        for start in 0..words.len() {
            let ends = VOCABULARY.fits(phrase, words, start).into_iter().map(|fit| fit.end);
            if let Some(end) = ends.min() {
                words[start..end].iter_mut().for_each(|word| word.plain.clear());
                claims.extend(*meant);
            }
        }
    }
    claims
}

/// "Inbound or outbound" names one thing, which a negation covers whole.
fn with_directions_joined(words: Vec<Word<'_>>) -> Vec<Word<'_>> {
    const EITHER: [&str; 4] = [
        "inbound|incoming|ingress and|or|nor|and/or|/ outbound|outgoing|egress",
        "outbound|outgoing|egress and|or|nor|and/or|/ inbound|incoming|ingress",
        "inbound/outbound|outbound/inbound|ingress/egress|egress/ingress",
        "in_or_out",
    ];
    let mut joined = Vec::new();
    let mut at = 0;
    while let Some(word) = words.get(at) {
        let fit = EITHER.iter().find_map(|phrase| VOCABULARY.fits(phrase, &words, at).pop());
        match &fit {
            Some(fit) => joined.extend(["two", "way"].map(|plain| Word {
                plain: plain.into(),
                span: word.span.start..words[fit.end - 1].span.end,
                ..word.clone()
            })),
            None => joined.push(word.clone()),
        }
        at = fit.map_or(at + 1, |fit| fit.end);
    }
    joined
}

fn clauses<'a>(sentence: &'a [Word<'a>]) -> Vec<Clause<'a>> {
    let excepts_from =
        |at: usize| !VOCABULARY.fits(&format!(",? {EXCEPT}"), sentence, at).is_empty();
    let mut clauses = Vec::new();
    let (mut start, mut joint) = (0, "");
    for at in 0..=sentence.len() {
        let plain = sentence.get(at).map_or(",", |word| word.plain.as_str());
        let starts_anew = plain == "with" && sentence.get(at + 1).is_some_and(is_negation);
        let is_joint = matches!(plain, "," | "and" | "or" | "nor" | "but" | "so" | "then");
        if (is_joint && !excepts_from(at)) || starts_anew {
            if start < at {
                clauses.push(Clause { joint, words: &sentence[start..at] });
            }
            (start, joint) = (at + 1, plain);
        } else if start < at && follows_a_parting_dash(&sentence[at..]) {
            clauses.push(Clause { joint, words: &sentence[start..at] });
            (start, joint) = (at, ",");
        }
    }
    clauses
}

/// Whether a dash before these words starts a new clause. The dash in "egress - none" does not.
fn follows_a_parting_dash(rest: &[Word<'_>]) -> bool {
    rest.first().is_some_and(|word| word.follows_dash)
        && VOCABULARY.fits("$denied|$wanted", rest, 0).is_empty()
}

/// For each clause, whether it stands in a list that ends in "or", as in "no A, B or C".
fn alternatives(clauses: &[Clause<'_>]) -> Vec<bool> {
    let mut in_list = false;
    let mut marks: Vec<_> = clauses
        .iter()
        .rev()
        .map(|clause| {
            let is_alternative =
                matches!(clause.joint, "or" | "nor") || (in_list && clause.joint == ",");
            in_list = is_alternative && !clause.words.iter().any(is_negation);
            is_alternative
        })
        .collect();
    marks.reverse();
    marks
}
