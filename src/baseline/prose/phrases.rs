//! The phrases that describe a baseline, and what each one states.

use crate::catalog::{Capability, Syscall};
use crate::input::prose::{Vocabulary, Word};
use crate::posture::Destination;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fact {
    /// Only names the engine.
    Defaults,
    NoSandbox,
    Privileged(bool),
    NoNewPrivileges(bool),
    DefaultFilter,
    DefaultFilterBlocking,
    DefaultFilterAllowing,
    /// Denies by default, with no word on what it allows.
    UnlistedFilter,
    Unconfined,

    OnlyCalls,
    BlockedCalls,
    AllowedCalls,
    DefaultCapabilities,
    DefaultCapabilitiesAnd,
    DefaultCapabilitiesBut,
    /// All but those listed, if any.
    AllCapabilities,
    /// None but those listed, if any.
    OnlyCapabilities,
    KeptCapabilities,
    AddedCapabilities,
    DroppedCapabilities,
    OpenEgress,
    /// Nowhere but those listed, if any.
    OnlyHosts,
    HostNetwork,
    HostProcesses,
    EngineSocket,
    /// True of the deployment, but on none of the four axes.
    NoInbound,
    WritableRoot,
    /// With the listed paths writable.
    ReadonlyRoot,
    NothingWritable,
    WritablePaths,
    TmpfsPaths,
    ReadonlyPaths,
    User,
    RootUser,
    NonRootUser,
}

use Fact::*;

pub const VOCABULARY: Vocabulary = Vocabulary {
    is_value,
    phrases: &[
        (
            "engine",
            "docker|moby|compose|docker_compose|podman|containerd|cri_o|crio|kubernetes|k8s",
        ),
        ("runs", "run|runs|running|uses|using? in|on|under|with?"),
        ("default", "$engine|runtime|engine? default|standard|stock|builtin|built_in $engine?"),
        ("on", "true|yes|on|enabled|set|enforced"),
        ("off", "false|no|off|disabled|unset|not_set|not_enabled|none"),
        ("no", "no|without|zero any?"),
        ("but", ",? except|except_for|but|but_not|minus|other_than|apart_from|besides|save_for"),
        ("plus", ",? plus|+|and|with|adding"),
        ("block", "block|blocks|blocking|deny|denies|denying|forbid|forbids|disallow|disallows"),
        ("blocked", "blocked|denied|forbidden|disallowed|not_allowed|not_permitted"),
        ("allow", "allow|allows|allowing|permit|permits"),
        ("open", "open|unrestricted|unlimited|unfiltered|full|any|all|wide_open|allow_all|allowed"),
        ("seccomp", "seccomp|syscall|syscalls|system_call profile|filter|filtering|policy?"),
        ("caps", "linux? caps|capabilities|cap|capability set?"),
        ("drop", "cap? drop|drops|dropped|dropping|remove|removes"),
        ("add", "cap? add|adds|added|adding|grant|grants"),
        ("keep", "keep|keeps|keeping|retain|retains|holds"),
        (
            "egress",
            "network? egress|outbound|outgoing network|internet? access|traffic|connections?",
        ),
        ("egress", "network|networking|internet|net access|connectivity|mode?"),
        ("egress", "inbound_or_outbound|ingress_or_egress|inbound_and_outbound network|traffic?"),
        ("fs", "rootfs|root_fs|root_filesystem|root_file_system|filesystem|file_system|fs|root|/"),
        ("ro", "read_only|readonly|ro|immutable|non_writable|not_writable"),
        ("rw", "writable|writeable|read_write|read/write|rw|mutable|not_read_only"),
        ("nnp", "no_new_privileges|no_new_privs|nonewprivileges|nonewprivs|nnp"),
        ("escalation", "privilege_escalation|allow_privilege_escalation|allowprivilegeescalation"),
        ("none", "$no $caps"),
        ("none", "$drop all|every $caps?"),
        ("none", "all? $caps all? dropped|removed|none"),
        ("none", "$caps $drop all"),
        ("closed", "$no $egress allowed|at_all?"),
        ("closed", "all? $egress $off|$blocked|closed|deny_all|isolated"),
        ("closed", "default? $block all? $egress"),
        ("closed", "offline|air_gapped|airgapped|loopback_only"),
        ("readonly", "$ro $fs?"),
        ("readonly", "$fs|everything|everything_else|rest mounted? $ro"),
        ("readonly", "readonlyrootfilesystem|readonlyrootfs"),
        ("as", "run|runs|running? as?"),
    ],
};

/// Where two fit the same words, the earlier one counts.
pub const PHRASES: &[(&str, Fact)] = &[
    (
        "$runs plain|vanilla|all? $default? $engine defaults|default? settings|sandbox|configuration|config|posture|run?",
        Defaults,
    ),
    ("$runs $default|defaults settings|sandbox|configuration|config|posture|everything?", Defaults),
    ("everything_else|otherwise|rest $engine? default|defaults", Defaults),
    ("no sandbox|sandboxing|restrictions|confinement|hardening|baseline at_all?", NoSandbox),
    ("unsandboxed|unrestricted|none|wide_open", NoSandbox),
    ("$as $engine? privileged mode? $on?", Privileged(true)),
    ("not|non|no $as privileged mode?", Privileged(false)),
    ("$as unprivileged", Privileged(false)),
    ("privileged mode? $off", Privileged(false)),
    ("sets? $nnp $on?", NoNewPrivileges(true)),
    ("$no $escalation", NoNewPrivileges(true)),
    ("$escalation $off|$blocked", NoNewPrivileges(true)),
    ("$nnp $off", NoNewPrivileges(false)),
    ("$no $nnp", NoNewPrivileges(false)),
    ("$escalation $on|allowed", NoNewPrivileges(false)),
    ("$runs $default|$engine|runtimedefault $seccomp|profile", DefaultFilter),
    ("$seccomp $default|$engine|runtimedefault|runtime/default profile?", DefaultFilter),
    ("runtimedefault|runtime/default", DefaultFilter),
    ("$default $seccomp $but|without|$block <calls>", DefaultFilterBlocking),
    ("$default $seccomp plus|+|$allow <calls>", DefaultFilterAllowing),
    ("$runs $seccomp? unconfined $seccomp?", Unconfined),
    ("$no $seccomp", Unconfined),
    ("deny_by_default|default_deny $seccomp", UnlistedFilter),
    ("$seccomp deny_by_default|denies_by_default|default_deny", UnlistedFilter),
    ("$seccomp $off", Unconfined),
    ("$allow? all syscalls|system_calls allowed?", Unconfined),
    ("$seccomp $allow only <calls>", OnlyCalls),
    ("$seccomp only $allow <calls>", OnlyCalls),
    ("$seccomp allowlist|whitelist of? <calls>", OnlyCalls),
    ("$seccomp? $block <calls> syscall|syscalls?", BlockedCalls),
    ("<calls> syscall|syscalls? $blocked by_seccomp?", BlockedCalls),
    ("$no <sensitive-calls> syscall|syscalls?", BlockedCalls),
    ("$seccomp $allow <calls>", AllowedCalls),
    ("<sensitive-calls> syscall|syscalls? allowed", AllowedCalls),
    ("$runs $default $caps", DefaultCapabilities),
    ("$caps $default|defaults", DefaultCapabilities),
    ("$default? 14 default? $caps", DefaultCapabilities),
    ("$no extra|added|additional $caps", DefaultCapabilities),
    ("$default $caps $plus <capabilities>", DefaultCapabilitiesAnd),
    ("$default $caps $but|without <capabilities>", DefaultCapabilitiesBut),
    ("$runs|$keep|$add all|full|every $caps kept|granted|added?", AllCapabilities),
    ("$caps|$add all|full", AllCapabilities),
    ("$keep|$add? all|full|every $caps $but <capabilities>", AllCapabilities),
    ("$none", OnlyCapabilities),
    ("$none $but <capabilities>", OnlyCapabilities),
    ("$drop all $but <capabilities> $caps?", OnlyCapabilities),
    ("all $caps $but <capabilities> dropped", OnlyCapabilities),
    ("$keep|$caps? only $caps|$keep? <capabilities> $caps? kept?", OnlyCapabilities),
    ("$caps? <capabilities> $caps? only", OnlyCapabilities),
    ("$caps limited_to|restricted_to <capabilities>", OnlyCapabilities),
    ("$keep|$caps $caps? <capabilities> $caps?", KeptCapabilities),
    ("$add back? $caps? <capabilities> $caps|back?", AddedCapabilities),
    ("with|plus|+ <plain-capabilities> $caps? added?", AddedCapabilities),
    ("<capabilities> $caps? added back?", AddedCapabilities),
    ("$drop $caps? <capabilities> $caps?", DroppedCapabilities),
    ("$no|minus <plain-capabilities> $caps?", DroppedCapabilities),
    ("<capabilities> $caps? dropped|removed", DroppedCapabilities),
    ("$open|$allow all? $egress allowed|open?", OpenEgress),
    ("$egress $open|$on|to_anywhere|not_restricted", OpenEgress),
    ("$no $egress restrictions|restriction|filtering|filter|policy|limits|allowlist", OpenEgress),
    ("default|bridge|bridged|default_bridge network|networking", OpenEgress),
    ("with network|internet|outbound access", OpenEgress),
    ("$closed", OnlyHosts),
    ("$closed $but to? <hosts>", OnlyHosts),
    ("$allow? $egress allowed|limited|restricted? only? to <hosts> only?", OnlyHosts),
    ("$egress? allowlist|allow_list|whitelist|allowlisted of|to? <hosts>", OnlyHosts),
    ("$egress only? <hosts> only?", OnlyHosts),
    ("only $egress to <hosts>", OnlyHosts),
    (
        "can|may? only reach|reaches|call|calls|connect_to|connects_to|talk_to|talks_to <hosts>",
        OnlyHosts,
    ),
    (
        "$runs host_network|host_networking|hostnetwork|network_host|net_host|network_mode_host $on?",
        HostNetwork,
    ),
    ("$runs host_pid|hostpid|pid_host namespace|$on?", HostProcesses),
    (
        "mounts|mounted? docker_socket|docker.sock|podman_socket|engine_socket mounted?",
        EngineSocket,
    ),
    ("$no inbound|ingress|incoming network|traffic|connections?", NoInbound),
    ("fully? $rw $fs $on?", WritableRoot),
    ("$fs mounted? $rw", WritableRoot),
    ("$no|not $ro $fs", WritableRoot),
    ("$readonly $off", WritableRoot),
    ("everything $rw", WritableRoot),
    ("$readonly $on?", ReadonlyRoot),
    ("$no $rw $fs", ReadonlyRoot),
    ("$readonly $but $rw? <paths> $rw?", ReadonlyRoot),
    ("only <paths> $rw", ReadonlyRoot),
    ("$rw path|paths? <paths> only", ReadonlyRoot),
    ("only $rw path|paths? <paths>", ReadonlyRoot),
    ("$rw|writes|can_write only|limited|restricted to|in|under|at? <paths>", ReadonlyRoot),
    ("$no $rw paths|mounts|volumes", NothingWritable),
    ("nothing $rw", NothingWritable),
    ("$rw? tmpfs mount|mounts|mounted? on|at|for? <paths>", TmpfsPaths),
    ("$rw? <paths> mounted? as|on? tmpfs", TmpfsPaths),
    ("$rw path|paths|volume|volumes|mount|mounts? on|at? <paths>", WritablePaths),
    ("<paths> mounted? $rw", WritablePaths),
    ("$ro path|paths|volume|volumes|mount|mounts? on|at? <paths>", ReadonlyPaths),
    ("<paths> mounted? $ro", ReadonlyPaths),
    ("$as root user?", RootUser),
    ("user root", RootUser),
    (
        "$as non_root|nonroot|not_root|not_as_root|unprivileged_user|runasnonroot user? $on?",
        NonRootUser,
    ),
    ("not run|running as root", NonRootUser),
    ("$as non_root? uid|user|user_id|runasuser|as <user>", User),
    ("run|runs|running as_user <name>", User),
];

fn is_value(list: &str, word: &Word<'_>) -> bool {
    let text = word.written;
    match list {
        "calls" => Syscall::named(&word.plain).is_some(),
        // Standing alone, `chown` or `kill` could be a call or a capability, and `write` a verb.
        "sensitive-calls" => Syscall::named(text).is_some_and(Syscall::is_sensitive),
        "plain-capabilities" => {
            text.parse::<Capability>().is_ok() && (text.contains('_') || text != word.plain)
        }
        "capabilities" => text.parse::<Capability>().is_ok(),
        "hosts" => {
            word.plain == "dns"
                || (text.contains(['.', ':']) && text.parse::<Destination>().is_ok())
        }
        "name" => {
            text.len() <= 32
                && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        }
        "paths" => text.starts_with('/') && text != "/" && !text.contains([':', '*']),
        "user" => text.split(':').all(|id| id.parse::<u32>().is_ok()) || text == "nobody",
        _ => false,
    }
}
