//! The commands that an exported drop-in runs as root around the service.
//!
//! The export writes them and the reader knows them word for word, so an edited one is read as any
//! other command outside the sandbox.

/// Names each command key whose signalling commands the drop-in repeats with a `+`.
pub const REPEATS_KEY: &str = "X-SandboxHardenRepeats";

/// One table for each run of the unit, since each run has a cgroup of its own. Its keeper has the same name.
const TABLE: &str = "sandbox-harden-${INVOCATION_ID}";

/// In the name of a slice that holds one unit alone, so that the rules can go on its cgroup.
pub const OWN_SLICE: &str = "-sandbox_";

/// The loader fails by this signal. An exit status could be among the unit's `SuccessExitStatus=`.
pub const FAILING_SIGNAL: &str = "VTALRM";

/// A line each, for the reader of the drop-in. systemd would expand `${` and `$$`, so it holds neither.
///
/// It writes the table, and starts a unit of its own as the keeper. The table belongs to the keeper's `nft`,
/// so that a flush of the host's firewall passes it over, and it goes when that process ends. The keeper
/// follows the names, and kills the service if `nft` should end by itself.
///
/// The kernel compares the cgroup at one level of its tree, whose root a container does not see, so
/// every level is tried. Conntrack takes a datagram for a reply only from the same port and for 30
/// seconds, so the table remembers who has called.
const LOAD_RULES: &str = r#"trap "kill -s VTALRM 0" EXIT; PATH=/usr/sbin:/usr/bin:/sbin:/bin; umask 077;
group=$(sed -En "s,/[.]control$,,; s,(-sandbox_[^/]*[.]slice)/.*,\1,; s,^0::/,,p" /proc/self/cgroup);
test -n "$group"; read -r pid rest < /proc/self/stat; file=/run/$0.nft;
own() { for level in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do
  echo "socket cgroupv2 level $level \"$group\" $1"; done; };
{ printf "%s\n" "table inet $0 {" "flags owner" "$@"
    "set callers4 { type ipv4_addr . inet_service; flags dynamic; timeout 10m; }"
    "set callers6 { type ipv6_addr . inet_service; flags dynamic; timeout 10m; }"
    "chain called { update @callers4 { ip saddr . udp sport }; update @callers6 { ip6 saddr . udp sport }; }"
    "chain unit {" "ip daddr . udp dport @callers4 accept" "ip6 daddr . udp dport @callers6 accept"
    "jump egress" "}" "chain input {" "type filter hook input priority mangle;"
    "iif lo accept" "meta l4proto != udp accept" "ct state != new accept"; own "jump called";
  printf "%s\n" "}" "chain output {" "type filter hook output priority mangle;"
    "tcp flags & (syn | ack) != syn accept" "ct direction reply accept"; own "jump unit";
  echo "}; }"; } > $file; nft --check --file $file;
systemd-run --quiet --collect --unit=$0 -p DefaultDependencies=no -p IgnoreOnIsolate=yes -p RefuseManualStop=yes
  -p OOMScoreAdjust=-1000 --description="Egress rules from sandbox-harden" nsenter --net=/proc/$pid/ns/net sh -c '
  names=$(sed -n "s/^# //p" $1);
  addresses() { if [ $1 = resolv.conf ]; then sed -n "s/^nameserver//p" /etc/resolv.conf;
    else getent ahosts $1 | cut -d" " -f1 | sort -u; fi | grep .; };
  refresh() { echo "$names" | while read -r name recorded && [ -n "$name" ]; do
    for address in $(addresses $name || echo $recorded); do
      case $address in *:*) set=v6;; *) set=v4;; esac; entry="element inet $0 $set/$name { $address }";
      echo "add $entry; delete $entry; add $entry"; done; done; };
  { echo "include \"$1\""; refresh; echo "add chain inet $0 ready";
    while sleep 15; do refresh; done; } |
  { HOME=/proc nft --interactive > /dev/null; echo 1 > "/sys/fs/cgroup/$2/cgroup.kill"; kill 0; }' $0 $file "$group";
tries=0; until nft list chain inet $0 ready > /dev/null 2>&1; do
  test $((tries += 1)) -lt 1200; systemctl --quiet is-active $0; sleep 0.05; done;
rm $file; trap - EXIT"#;

const MAKE_FOLDER: &str = r#"test -e "$0" || install -d -m "$1" -o "$2" -g "$3" "$0""#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Helper {
    /// Takes the lines of an nftables table, which has the chain `egress`. A comment there names a host to
    /// follow, and then its recorded addresses, for when a lookup gives none.
    LoadRules,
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
            Self::DropRules => &["systemctl", "kill", TABLE],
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
            Self::LoadRules => {
                arguments.iter().filter_map(|line| line.strip_prefix("# ")).all(is_plain)
            }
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
