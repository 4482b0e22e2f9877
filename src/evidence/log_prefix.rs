//! What a log collector puts in front of each line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// In order: `kubectl logs --prefix`, Compose, the journal or syslog, `docker logs -t` or a CRI log.
const PREFIXES: &str = r"(?x-u)^
    (?:\[pod/\S+\]\x20)?
    (?:[\w.-]+\x20+\|\x20?)?
    (?:
        (?:[A-Z][a-z]{2}\x20+\d+\x20[\d:.]+|\d{4}-\d\d-\d\dT\S+|\[\x20*\d+\.\d+\]|\d{10}\.\d+)
        \x20[\w.-]+\x20[^\s:(]+:\x20?
      | \d{4}-\d\d-\d\dT\S+\x20(?:std(?:out|err)\x20[FP]\x20)?
    )?";

#[expect(clippy::expect_used, reason = "the pattern is a constant, and tests run it")]
static PREFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(PREFIXES).expect("the pattern compiles"));

#[derive(serde::Deserialize)]
struct DockerLogEntry {
    log: String,
}

pub fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

/// The line as its program wrote it.
pub fn strip(line: &[u8]) -> Cow<'_, [u8]> {
    let line = without_mark(line);
    if line.starts_with(b"{\"log\":")
        && let Ok(entry) = serde_json::from_slice::<DockerLogEntry>(line)
    {
        return Cow::Owned(entry.log.into_bytes());
    }
    let prefix = PREFIX.find(line);
    Cow::Borrowed(&line[prefix.map_or(0, |prefix| prefix.end())..])
}

#[cfg(test)]
mod tests {
    use super::strip;

    #[test]
    fn each_collector_s_prefix_goes() {
        for line in [
            "8 brk(NULL) = 0",
            "Dec  5 03:00:01 host strace[812]: 8 brk(NULL) = 0",
            "2026-12-05T03:00:01+0000 host app[812]: 8 brk(NULL) = 0",
            "2026-12-05T03:00:01.123456789Z 8 brk(NULL) = 0",
            "2026-12-05T03:00:01.123456789Z stderr F 8 brk(NULL) = 0",
            "web-1  | 2026-12-05T03:00:01.1Z 8 brk(NULL) = 0",
            "[pod/web-5d/app] 8 brk(NULL) = 0",
            r#"{"log":"8 brk(NULL) = 0","stream":"stderr"}"#,
        ] {
            assert_eq!(&*strip(line.as_bytes()), b"8 brk(NULL) = 0", "{line}");
        }
    }
}
