//! The phrases of a threat context, and what each one claims.

use crate::input::prose::{Vocabulary, Word};

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    UntrustedInput,
    TakesInbound,
    ForbidsInbound,
    NeedsEgress,
    UnboundedEgress,
    ForbidsEgress,
    /// Forbids egress, unless the context also says that the workload calls something.
    ForbidsInternet,
    NeedsWrites,
    ForbidsWrites,
    ForbidsCapabilities,
}

use Claim::*;

pub type Table = [(&'static str, &'static [Claim])];

pub const VOCABULARY: Vocabulary = Vocabulary {
    is_value,
    phrases: &[
        ("subject", "there|job|service|app|application|tool|process|server|worker|script|cli?"),
        (
            "verb",
            "need|needs|require|requires|make|makes|use|uses|accept|accepts|take|takes|open|opens",
        ),
        (
            "verb",
            "allow|allows|get|gets|receive|receives|send|sends|initiate|initiates|expose|exposes",
        ),
        ("not", "$subject can|may? not|never|neither need_to|needs_to|allowed_to|able_to?"),
        ("no", "$subject $verb|runs|with|runs_with? no|without|zero|neither any|need_for?"),
        ("no", "$not $verb? any?"),
        ("no", "deny|denies|block|blocks|forbid|forbids|disallow all|any?"),
        ("denied", "denied|blocked|forbidden|prohibited|disabled|disallowed|none|off"),
        ("denied", "not|never allowed|permitted|needed|required|expected"),
        ("wanted", "allowed|permitted|needed|required|expected|yes"),
        ("end", "allowed|permitted|needed|required|expected? at_all|whatsoever|ever|of_any_kind?"),
        (
            "traffic",
            "network|networking? access|traffic|connection|connections|connectivity|calls|requests?",
        ),
        ("inbound", "inbound|incoming|ingress $traffic|ports"),
        ("inbound", "listening|open|exposed|published port|ports|socket|sockets"),
        ("inbound", "listener|listeners"),
        ("outbound", "outbound|outgoing|egress $traffic"),
        ("network", "network|networking access|traffic|connections|connectivity|calls|use|i/o?"),
        ("network", "access_to_network"),
        ("network", "two_way $traffic"),
        (
            "internet",
            "access_to|outbound|outgoing? public? internet access|connectivity|connection?",
        ),
        ("internet", "$outbound to public? internet"),
        ("internet", "external network|connections|calls access?"),
        ("writes", "disk|file|filesystem|file_system? writes|write_access|writing to_disk?"),
        ("writes", "writable paths|filesystem|storage"),
        ("privileges", "special|extra|elevated|linux|root? privileges|capabilities|caps"),
        ("some", "<word>? <word>? <word>?"),
        ("remote", "database|databases|db|postgres|postgresql|mysql|mariadb|mongodb|redis"),
        ("remote", "memcached|elasticsearch|dynamodb|bigquery|snowflake|warehouse"),
        ("remote", "kafka|rabbitmq|sqs|nats|broker|queue|pubsub"),
        ("remote", "s3|gcs|bucket|buckets|object_storage|object_store|blob_storage"),
        ("remote", "api|apis|registry|pypi|npm|github|gitlab|<hostname>"),
        ("store", "writes|stores|saves|persists|caches|logs|keeps|puts|outputs|exports"),
        ("disk", "disk|local_disk|filesystem|file_system|volume|sqlite|local_database|<path>"),
    ],
};

fn is_value(list: &str, word: &Word<'_>) -> bool {
    const ENDINGS: [&str; 8] =
        [".com", ".net", ".org", ".io", ".dev", ".internal", ".svc", ".test"];
    match list {
        "path" => word.plain.starts_with('/') && word.plain.len() > 1,
        "hostname" => {
            let name = word.plain.split(':').next().unwrap_or_default();
            ENDINGS.iter().any(|ending| name.ends_with(ending))
        }
        _ => true,
    }
}

/// A prohibition withholds grants, so it counts only when it is the whole clause.
pub const PROHIBITIONS: &Table = &[
    ("$no $inbound $end", &[ForbidsInbound]),
    ("all? $inbound $denied|no", &[ForbidsInbound]),
    ("$not listen|listens|listening on_any_port|on_port|on_ports|on_network?", &[ForbidsInbound]),
    ("$not accept|accepts connections", &[ForbidsInbound]),
    ("serves nothing|no_traffic|no_requests", &[ForbidsInbound]),
    ("$no $outbound $end", &[ForbidsEgress]),
    ("all? $outbound $denied|no", &[ForbidsEgress]),
    (
        "$not call|calls|connect|connects|dial|dials|reach|reaches|phone|phones out|home",
        &[ForbidsEgress],
    ),
    ("$no $internet $end", &[ForbidsInternet]),
    ("all? $internet $denied|no", &[ForbidsInternet]),
    (
        "$not reach|reaches|access|accesses|contact|contacts|connect_to|connects_to|talk_to|talks_to internet",
        &[ForbidsInternet],
    ),
    ("$no $network $end", &[ForbidsInbound, ForbidsEgress]),
    ("all? $network $denied|no|isolated", &[ForbidsInbound, ForbidsEgress]),
    (
        "$not reach|reaches|access|accesses|touch|touches|talk_to|talks_to network",
        &[ForbidsInbound, ForbidsEgress],
    ),
    ("$subject fully? isolated|cut_off from network", &[ForbidsInbound, ForbidsEgress]),
    (
        "$subject runs|works? fully|completely|entirely? offline|air_gapped|airgapped batch? job|tool|service?",
        &[ForbidsInbound, ForbidsInternet],
    ),
    ("$no $writes $end", &[ForbidsWrites]),
    ("all? $writes $denied", &[ForbidsWrites]),
    ("$not write|writes files|any_files|anything? to_disk|to_filesystem?", &[ForbidsWrites]),
    ("$subject writes nothing|no_files to_disk?", &[ForbidsWrites]),
    ("$no $privileges $end", &[ForbidsCapabilities]),
    ("$subject run|runs? fully? unprivileged", &[ForbidsCapabilities]),
];

pub const UNTRUSTED: &Table = &[
    ("untrusted|hostile|malicious|public_internet", &[UntrustedInput]),
    ("attacker controlled|controls|supplied", &[UntrustedInput]),
    ("third_party|generated code|plugins|scripts", &[UntrustedInput]),
    (
        "user|users|customer|customers \
         uploads|uploaded|supplied|submitted|provided|input|content|code|generated|files|documents",
        &[UntrustedInput],
    ),
    ("internet|public facing", &[UntrustedInput]),
    ("exposed_to|exposed_on|from internet", &[UntrustedInput]),
];

/// These give a word of a statement another sense, and use it up. The earlier one counts.
pub const IDIOMS: &Table = &[
    ("system|function|sql calls|queries", &[]),
    (
        "calls ffmpeg|imagemagick|ghostscript|libreoffice|pandoc|subprocess|subprocesses|\
         external_programs|external_tools",
        &[],
    ),
    ("makes|sends outbound|outgoing? api|http|https|rpc|grpc calls|requests", &[NeedsEgress]),
    ("$store $some to|in|on|under|into $disk", &[NeedsWrites]),
    ("$store|sends|reports $some to|in|on stdout|stderr|standard_output|console|memory", &[]),
    ("writes only? stdout|stderr", &[]),
    ("$store $some to|in|into <word>? <word>? $remote", &[NeedsEgress]),
    ("reads|loads|uses|queries $some sqlite|local_database|local_db", &[]),
    ("listens to|on <word>? $remote", &[NeedsEgress]),
    ("from any|arbitrary host|hosts", &[]),
    ("runs|run on any", &[]),
    ("any host|hosts can|may", &[]),
    ("serves as", &[]),
];

/// Phrases that may appear anywhere in a clause without negation.
/// They forbid nothing, so a loose match is safe.
pub const STATEMENTS: &Table = &[
    ("internet|public facing", &[TakesInbound]),
    (
        "serves|serving|listens|listening|exposed_to|exposed_on|reachable_from|publicly_reachable",
        &[TakesInbound],
    ),
    ("public api|website|endpoint", &[TakesInbound]),
    ("behind load_balancer|reverse_proxy|proxy|ingress|nginx|cdn|api_gateway", &[TakesInbound]),
    (
        "accepts|receives|takes|handles|needs|requires|allows \
         $inbound|requests|connections|webhooks|http|https|traffic",
        &[TakesInbound],
    ),
    ("$inbound $wanted|only|from|on", &[TakesInbound]),
    (
        "calls|contacts|fetches|downloads|connects_to|talks_to|queries|crawls|scrapes|proxies|polls|clones",
        &[NeedsEgress],
    ),
    ("pushes|publishes|posts|sends|reports|forwards|ships|uploads $some to", &[NeedsEgress]),
    ("sends|delivers email|emails|mail|notifications|webhooks", &[NeedsEgress]),
    ("pulls_from|to_s3|from_s3", &[NeedsEgress]),
    ("reads|pulls|consumes|loads|installs|gets $some from <word>? $remote", &[NeedsEgress]),
    ("needs|requires|uses|depends_on $some $remote", &[NeedsEgress]),
    (
        "needs|requires|makes|uses|allows|opens internal|private? $outbound|$internet|network",
        &[NeedsEgress],
    ),
    ("$outbound http|https? $wanted|only|to|limited|restricted", &[NeedsEgress]),
    ("$network|$internet $wanted", &[NeedsEgress]),
    (
        "calls|contacts|fetches|downloads|connects|queries|proxies|visits|loads|renders|\
         follows|sends|egress|outbound $some arbitrary|any|unbounded|dynamic|supplied|provided|\
         customer|user set_of? external|remote? url|urls|host|hosts|sites|websites|\
         destinations|endpoints|domains",
        &[NeedsEgress, UnboundedEgress],
    ),
    (
        "sends|delivers|calls|fires|posts customer|user|outbound? webhooks",
        &[NeedsEgress, UnboundedEgress],
    ),
    ("crawls|crawler|scrapes|scraper", &[NeedsEgress, UnboundedEgress]),
    ("writes|stores|saves|persists|caches|stateful|keeps_state", &[NeedsWrites]),
    ("creates|generates|produces|renders $some to|in|on|under|into $disk", &[NeedsWrites]),
];

/// Verbs of the tables above that are also plural nouns, as in "scans downloads for malware".
pub const NOUNS: [&str; 10] = [
    "calls",
    "contacts",
    "downloads",
    "uploads",
    "queries",
    "proxies",
    "posts",
    "reports",
    "stores",
    "caches",
];

/// What stands before such a word when it is a verb after all.
pub const BEFORE_A_VERB: &str = "job|service|app|application|tool|process|server|worker|script|cli|\
    only|always|sometimes|api|http|https|outbound|outgoing|network";

/// What follows it when it is a noun, other than the end of the clause.
pub const AFTER_A_NOUN: &str = "from|for|of|in|into";

/// "No egress except to the database" says that there is egress.
pub const EXCEPTIONS: &Table = &[
    ("$no $inbound $end", &[TakesInbound]),
    ("$no $outbound|$internet|$network $end", &[NeedsEgress]),
    ("$no $writes $end", &[NeedsWrites]),
    ("$not write|writes anything|anywhere|files?", &[NeedsWrites]),
    ("writes nothing", &[NeedsWrites]),
];

pub const NEGATION: &str = "no|not|never|without|neither|nor|nothing|none|zero|$denied|deny|\
    denies|block|blocks|forbid|forbids";

pub const EXCEPT: &str = "except|exception|exceptions|unless|besides|beyond|outside|other_than|\
    apart_from|aside_from|but_to|but_for";

/// A clause that starts so takes back part of the prohibition before it.
pub const CONCESSIONS: [&str; 3] = [
    "except|exception|exceptions|unless|other_than|apart_from",
    "only to|dns|internal|$remote",
    "dns|internal_network|internal_traffic $wanted|only",
];
