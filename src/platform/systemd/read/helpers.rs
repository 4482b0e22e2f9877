//! The commands that an exported drop-in runs as root around the service.
//!
//! The export writes them and the reader knows them word for word, so an edited one is read as any
//! other command outside the sandbox. A release that changes one must go on reading the old form.

/// Names each command key whose signalling commands the drop-in repeats with a `+`.
pub const REPEATS_KEY: &str = "X-SandboxHardenRepeats";

/// One table for each run of the unit, since each run has a cgroup of its own.
const TABLE: &str = "sandbox-harden-${INVOCATION_ID}";

/// A line each, for the reader of the drop-in. systemd would expand `${` and `$$`, so they hold neither.
///
/// Status 255 fails the unit, where any other would only skip it. The kernel compares the cgroup
/// at one level of its tree, whose root a container does not see, so every level is tried.
const LOAD_RULES: &str = r#"trap "exit 255" EXIT; PATH=/usr/sbin:/usr/bin:/sbin:/bin;
group=$(sed -n "s,/[.]control$,,; s,^0::/,,p" /proc/self/cgroup); test -n "$group";
{ printf "%s\n" "table inet $0 {" "$@" "chain output {"
    "type filter hook output priority mangle;"
    "tcp flags & (syn | ack) != syn accept" "ct direction reply accept";
  for level in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do
    printf "socket cgroupv2 level $level \"%s\" jump egress\n" "$group"; done;
  echo "}; }"; } | nft -f -;
trap - EXIT"#;

/// It runs as a unit of its own, and ends when the table is gone.
const FOLLOW_NAMES: &str = r#"addresses() {
  if [ $1 = resolv.conf ]; then sed -n "s/^nameserver//p" /etc/resolv.conf;
  else getent ahosts $1 | cut -d" " -f1 | sort -u; fi | grep .; };
admit() { name=$1; shift;
  for address in $(addresses $name || echo "$@"); do
    case $address in *:*) set=v6;; *) set=v4;; esac; entry="element inet $0 $set/$name { $address }";
    nft "add $entry; delete $entry; add $entry"; done; };
refresh() { for host; do admit $host; done; };
refresh "$@"; while sleep 15 && nft list table inet $0 > /dev/null 2>&1; do refresh "$@"; done &"#;

const MAKE_FOLDER: &str = r#"test -e "$0" || install -d -m "$1" -o "$2" -g "$3" "$0""#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Helper {
    /// Takes the lines of an nftables table, which has the chain `egress`.
    LoadRules,
    /// Takes each name with its recorded addresses, for when a lookup gives none.
    FollowNames,
    DropRules,
    /// Takes the path, mode, user and group.
    MakeFolder,
    /// Takes the path of a pid or lock file.
    MakeFile,
    RemoveFile,
}

impl Helper {
    /// `ExecCondition=` runs before the unit's own `ExecStartPre=`, which a drop-in can only follow.
    pub fn key(self) -> &'static str {
        match self {
            Self::DropRules | Self::RemoveFile => "ExecStopPost",
            _ => "ExecCondition",
        }
    }

    /// Only a failure to load the rules stops the unit.
    /// If another helper fails, the sandbox just gets stricter.
    pub fn prefixes(self) -> &'static str {
        if self == Self::LoadRules { "+" } else { "-+" }
    }

    /// The words before its arguments.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::LoadRules => &["/bin/sh", "-ec", LOAD_RULES, TABLE],
            Self::FollowNames => &[
                "systemd-run",
                "--quiet",
                "--collect",
                "--service-type=forking",
                "--property=DefaultDependencies=no",
                "--description=sandbox-harden follows approved names",
                "/bin/sh",
                "-c",
                FOLLOW_NAMES,
                TABLE,
            ],
            Self::DropRules => &["nft", "delete", "table", "inet", TABLE],
            Self::MakeFolder => &["/bin/sh", "-c", MAKE_FOLDER],
            Self::MakeFile => &["touch", "--"],
            Self::RemoveFile => &["rm", "-f", "--"],
        }
    }

    /// The arguments, if a command of the unit is this helper.
    pub(super) fn arguments<'a>(
        self,
        key: &str,
        prefixes: &str,
        words: &'a [String],
    ) -> Option<&'a [String]> {
        let (fixed, arguments) = words.split_at_checked(self.words().len())?;
        // systemd joins the lines of a script with blanks.
        let is_same = |(written, own): (&String, &&str)| {
            written.replace("%%", "%").split_whitespace().eq(own.split_whitespace())
        };
        let fits = match self {
            Self::LoadRules => true,
            Self::FollowNames => arguments.iter().all(|host| is_plain(host)),
            Self::DropRules => arguments.is_empty(),
            Self::MakeFolder => arguments.len() == 4,
            Self::MakeFile | Self::RemoveFile => matches!(arguments, [file] if is_marker(file)),
        };
        let is_helper = (key, prefixes) == (self.key(), self.prefixes())
            && fixed.iter().zip(self.words()).all(is_same);
        (is_helper && fits && !arguments.iter().any(|word| word == ";")).then_some(arguments)
    }
}

fn is_plain(host: &str) -> bool {
    host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" .:-_".contains(&byte))
}

/// Whether the path is a pid or lock file. Creating one empty in advance is harmless.
pub fn is_marker(path: &str) -> bool {
    [".pid", ".lock", ".lck"].iter().any(|ending| path.ends_with(ending))
}
