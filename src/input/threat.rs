//! The threat context: what its prose says of exposure and of what the workload must not do.

use super::prose::{MOST_PROSE_BYTES, STOP, Vocabulary, Word, quote, words};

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

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    UntrustedInput,
    TakesInbound,
    ForbidsInbound,
    NeedsEgress,
    UnboundedEgress,
    ForbidsEgress,
    NeedsWrites,
    ForbidsWrites,
    ForbidsCapabilities,
}

use Claim::*;

const VOCABULARY: Vocabulary = Vocabulary {
    is_value: |_, _| false,
    phrases: &[
        ("subject", "there|job|service|app|application|tool|process|server?"),
        (
            "verb",
            "need|needs|require|requires|make|makes|use|uses|accept|accepts|take|takes|open|opens",
        ),
        (
            "verb",
            "allow|allows|get|gets|receive|receives|send|sends|initiate|initiates|expose|exposes",
        ),
        ("not", "$subject can|may? not|never|neither"),
        ("no", "$subject $verb|runs|with|runs_with? no|without|zero|neither any|need_for?"),
        ("no", "$not $verb? any?"),
        ("no", "deny|denies|block|blocks|forbid|forbids|disallow all|any?"),
        ("denied", "denied|blocked|forbidden|prohibited|disabled|disallowed|none|off"),
        ("denied", "not|never allowed|permitted|needed|required|expected"),
        ("end", "allowed|permitted|needed|required|expected? at_all|whatsoever|ever|of_any_kind?"),
        (
            "traffic",
            "network|networking|internet? access|traffic|connection|connections|connectivity|calls|requests?",
        ),
        ("inbound", "inbound|incoming|ingress $traffic|ports"),
        ("inbound", "listening|open|exposed|published port|ports|socket|sockets"),
        ("inbound", "listener|listeners"),
        ("outbound", "outbound|outgoing|egress $traffic"),
        ("outbound", "external network|connections|calls access?"),
        ("network", "network|networking access|traffic|connections|connectivity|calls|use?"),
        ("network", "two_way $traffic"),
        ("internet", "access_to? public? internet access|connectivity|connection?"),
        ("writes", "disk|file|filesystem|file_system? writes|write_access|writing to_disk?"),
        ("writes", "writable paths|filesystem|storage"),
        ("privileges", "special|extra|elevated|linux|root? privileges|capabilities|caps"),
    ],
};

/// A prohibition withholds grants, so it counts only when it is the whole clause.
const PROHIBITIONS: &[(&str, &[Claim])] = &[
    ("$no $inbound $end", &[ForbidsInbound]),
    ("all? $inbound $denied", &[ForbidsInbound]),
    ("$not listen|listens|listening on_any_port|on_port|on_ports|on_network?", &[ForbidsInbound]),
    ("$not accept|accepts connections", &[ForbidsInbound]),
    ("serves nothing|no_traffic|no_requests", &[ForbidsInbound]),
    ("$no $outbound|$internet $end", &[ForbidsEgress]),
    ("all? $outbound|$internet $denied", &[ForbidsEgress]),
    (
        "$not call|calls|connect|connects|dial|dials|reach|reaches|phone|phones out|home",
        &[ForbidsEgress],
    ),
    (
        "$not reach|reaches|access|accesses|contact|contacts|connect_to|talk_to internet",
        &[ForbidsEgress],
    ),
    ("$no $network $end", &[ForbidsInbound, ForbidsEgress]),
    ("all? $network $denied", &[ForbidsInbound, ForbidsEgress]),
    ("$not reach|reaches|access|accesses|touch|touches network", &[ForbidsInbound, ForbidsEgress]),
    (
        "$subject runs|works? fully|completely|entirely? offline|air_gapped|airgapped|network_isolated batch? job|tool|service?",
        &[ForbidsInbound, ForbidsEgress],
    ),
    ("$no $writes $end", &[ForbidsWrites]),
    ("all? $writes $denied", &[ForbidsWrites]),
    ("$not write|writes files|any_files|anything? to_disk|to_filesystem?", &[ForbidsWrites]),
    ("$subject writes nothing|no_files to_disk?", &[ForbidsWrites]),
    ("$no $privileges $end", &[ForbidsCapabilities]),
    ("$subject run|runs? fully? unprivileged", &[ForbidsCapabilities]),
];

/// These may stand anywhere in a clause without negation: they only keep us from assuming less.
const STATEMENTS: &[(&str, &[Claim])] = &[
    (
        "untrusted|hostile|malicious|attacker_controlled|third_party_code|generated_code|public_internet",
        &[UntrustedInput],
    ),
    (
        "user|users|customer|customers uploads|uploaded|supplied|submitted|provided|input|content|code|generated",
        &[UntrustedInput],
    ),
    ("internet|public facing", &[UntrustedInput, TakesInbound]),
    (
        "serves|serving|listens|listening|exposed_to|exposed_on|reachable_from|publicly_reachable",
        &[TakesInbound],
    ),
    ("behind load_balancer|reverse_proxy|ingress", &[TakesInbound]),
    (
        "accepts|receives|takes|handles|needs|requires|allows $inbound|requests|connections|webhooks|http|https|traffic",
        &[TakesInbound],
    ),
    ("$inbound allowed|needed|required|only|from", &[TakesInbound]),
    (
        "calls|contacts|fetches|downloads|connects_to|talks_to|queries|crawls|scrapes|proxies",
        &[NeedsEgress],
    ),
    (
        "uploads|pushes|publishes|posts|sends|reports|forwards results|data|metrics|files|logs|events|them? to",
        &[NeedsEgress],
    ),
    ("sends|delivers email|emails|mail|notifications|webhooks", &[NeedsEgress]),
    ("pulls_from|to_s3|from_s3", &[NeedsEgress]),
    ("needs|requires|makes|uses|allows|opens $outbound|$internet|network", &[NeedsEgress]),
    ("$outbound allowed|needed|required|only|to|limited|restricted", &[NeedsEgress]),
    (
        "arbitrary|any|unbounded|dynamic|supplied|provided|customer|user set_of? external|remote? url|urls|host|hosts|sites|websites|destinations|endpoints|domains",
        &[NeedsEgress, UnboundedEgress],
    ),
    (
        "sends|delivers|calls|fires|posts customer|user|outbound? webhooks",
        &[NeedsEgress, UnboundedEgress],
    ),
    ("crawls|crawler|scrapes", &[NeedsEgress, UnboundedEgress]),
    ("writes|stores|saves|persists|caches|stateful|keeps_state|logs_to_disk", &[NeedsWrites]),
];

/// These hold a word of a statement, in another sense.
const FALSE_FRIENDS: [&str; 4] = [
    "system|api|rpc|function|sql|user|customer calls|queries|contacts",
    "writes only? to? stdout|stderr|standard_output",
    "from any|arbitrary host|hosts",
    "runs|run on any",
];

/// "No egress except to the database" says that there is egress.
const EXCEPTIONS: &[(&str, &[Claim])] = &[
    ("$no $inbound $end", &[TakesInbound]),
    ("$no $outbound|$internet|$network $end", &[NeedsEgress]),
    ("$no $writes $end", &[NeedsWrites]),
];

const NEGATION: &str = "no|not|never|without|neither|nor|nothing|none|zero|non|$denied|deny|denies|block|blocks|forbid|forbids";
const EXCEPT: &str =
    "except|unless|besides|beyond|outside|other_than|apart_from|aside_from|but_to|but_for";

/// A clause, and the word that joins it to the one before.
struct Clause<'a> {
    joint: &'a str,
    words: &'a [Word<'a>],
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
        for sentence in words.split(|word| word.plain == STOP) {
            context.read_sentence(prose, &clauses(sentence));
        }
        context
            .not_understood
            .extend((!unread.is_empty()).then(|| "everything past the limit of 32 KiB".into()));
        context
    }

    fn read_sentence(&mut self, prose: &str, clauses: &[Clause<'_>]) {
        let mut negation: Option<&Word<'_>> = None;
        for (clause, is_alternative) in clauses.iter().zip(alternatives(clauses)) {
            let own = clause.words.iter().find(|word| is_negation(word));
            let mut meant = clause.words.to_vec();
            let mut quoted = quote(prose, clause.words).to_string();
            match (own, negation) {
                (None, Some(word)) if is_alternative => {
                    meant.insert(0, word.clone());
                    quoted = format!("{} … {quoted}", word.written);
                }
                _ => negation = own,
            }
            let claims = claims(&meant);
            if claims.is_empty() {
                self.not_understood.push(quoted.clone());
            }
            claims.into_iter().for_each(|claim| self.record(claim, &quoted));
        }
    }

    fn record(&mut self, claim: Claim, clause: &str) {
        let (field, meaning) = match claim {
            UntrustedInput => (&mut self.untrusted_input, "handles untrusted input"),
            TakesInbound => (&mut self.takes_inbound, "takes inbound connections"),
            ForbidsInbound => (&mut self.forbids_inbound, "no inbound connections"),
            NeedsEgress => (&mut self.needs_egress, "makes outbound connections"),
            UnboundedEgress => (&mut self.unbounded_egress, "calls hosts that no list can name"),
            ForbidsEgress => (&mut self.forbids_egress, "no outbound connections"),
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

fn is_negation(word: &Word<'_>) -> bool {
    VOCABULARY.fits_whole(NEGATION, std::slice::from_ref(word))
}

fn claims(words: &[Word<'_>]) -> Vec<Claim> {
    let matching = |table: &[(&str, &[Claim])], fits: &dyn Fn(&str) -> bool| {
        table.iter().filter(|(phrase, _)| fits(phrase)).flat_map(|row| row.1.to_vec()).collect()
    };
    let prohibited: Vec<_> = matching(PROHIBITIONS, &|phrase| VOCABULARY.fits_whole(phrase, words));
    if !prohibited.is_empty() {
        prohibited
    } else if words.iter().any(is_negation) {
        matching(EXCEPTIONS, &|phrase| {
            VOCABULARY.fits_inside(&format!("{phrase} ,? {EXCEPT}"), words)
        })
    } else {
        let words = without_false_friends(words);
        matching(STATEMENTS, &|phrase| VOCABULARY.fits_inside(phrase, &words))
    }
}

fn without_false_friends<'a>(words: &[Word<'a>]) -> Vec<Word<'a>> {
    let mut kept = words.to_vec();
    for start in 0..words.len() {
        for fit in FALSE_FRIENDS.iter().flat_map(|phrase| VOCABULARY.fits(phrase, words, start)) {
            kept[start..fit.end].iter_mut().for_each(|word| word.plain.clear());
        }
    }
    kept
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
        }
    }
    clauses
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

#[cfg(test)]
mod tests;
