//! An AppArmor profile. It takes the place of an engine's default one, so it keeps that one's denials.

use std::collections::BTreeSet;

use crate::baseline::Platform;
use crate::derive::enforcement::Shortfall;
use crate::derive::enforcement::mounts::rejected_inside;
use crate::derive::phrases::list;
use crate::export::limits::Limits;
use crate::export::mounts::refuse_control_characters;
use crate::export::reasons::reason;
use crate::export::text::slug;
use crate::export::yaml_writer::comment;
use crate::export::{Format, Mode, Rendered, Subject, privileges};
use crate::input::Result;
use crate::platform::systemd::enforce as systemd;
use crate::platform::systemd::enforce::written_in_run;
use crate::posture::{AbsPath, Axis};
use crate::review::Profile;

const MARGIN: &str = "  ";

/// Open to every program in a container or a unit.
const DEVICES: &str = "/dev/{null,zero,full,random,urandom,tty,ptmx,pts/*} rw";

/// What the default profiles of Docker and Podman refuse, and a little more of /proc/sys.
/// In complain mode the kernel holds only a silent denial, so none of them has `audit`.
const ENGINE_DENIALS: [&str; 7] = [
    "network alg",
    "mount",
    "pivot_root",
    "/proc/{*,[^1-9/]*/**} w",
    "/proc/{kcore,sysrq-trigger} rwklx",
    "/sys/{[^f/]*,f[^s/]*,fs/[^c/]*,fs/c[^g/]*,fs/cg[^r/]*}/** wklx",
    "/sys/{firmware,kernel/security,devices/virtual/powercap}/** rwklx",
];

#[derive(Default)]
struct Rules(String);

impl Rules {
    fn add(&mut self, rule: impl AsRef<str>) {
        self.0 += &format!("{MARGIN}{},\n", rule.as_ref());
    }

    fn comment(&mut self, text: &str) {
        self.0 += &comment(text, MARGIN);
    }

    fn section(&mut self, text: &str) {
        self.0 += if self.0.is_empty() { "" } else { "\n" };
        self.comment(text);
    }
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, name) = (subject.profile, profile_name(subject));
    let families = socket_families(profile);
    let mut limits = Limits::of("by AppArmor", shortfalls(profile, families.as_ref()), subject);
    let mut rules = Rules::default();
    paths(profile, &mut rules)?;
    programs(subject, &mut rules, &mut limits)?;
    rules.section("Capabilities. Any other is refused.");
    for (capability, reason) in privileges::capabilities(profile) {
        rules.comment(&reason);
        rules.add(format!("capability {}", capability.to_lowercase()));
    }
    rules.section("Socket families. A log or a supervisor is often behind a Unix socket.");
    match families {
        Some(families) => families.iter().for_each(|family| rules.add(format!("network {family}"))),
        None => rules.add("network"),
    }
    processes(profile, &name, &mut rules);
    engine_denials(subject, &mut rules, &mut limits);

    let mode = if subject.mode == Mode::Audit { ",complain" } else { "" };
    let body = format!(
        "abi <abi/3.0>,\n\nprofile {name} flags=(attach_disconnected,mediate_deleted{mode}) {{\n{}}}\n",
        rules.0
    );
    Ok(limits.above(&body, subject, &how_to_apply(subject)))
}

fn profile_name(subject: &Subject<'_>) -> String {
    format!("sandbox-harden-{}", slug(&subject.name))
}

pub fn how_to_apply(subject: &Subject<'_>) -> String {
    let (name, file) = (profile_name(subject), Format::APPARMOR.file_name);
    let attach = match subject.profile.proposal.baseline.platform() {
        Platform::SYSTEMD => format!("set AppArmorProfile={name} in the unit"),
        Platform::KUBERNETES => {
            format!("set appArmorProfile: {{type: Localhost, localhostProfile: {name}}}")
        }
        Platform::OCI => format!("set process.apparmorProfile to {name}"),
        _ => format!("run with --security-opt apparmor={name}"),
    };
    format!(
        "install -m 644 {file} /etc/apparmor.d/{name} && apparmor_parser -r /etc/apparmor.d/{name} \
         # then {attach}"
    )
}

fn is_on_the_host(profile: &Profile<'_>) -> bool {
    profile.proposal.baseline.platform() == Platform::SYSTEMD
}

/// By AppArmor's names; none where the profile allows every family.
fn socket_families(profile: &Profile<'_>) -> Option<BTreeSet<String>> {
    let seen = systemd::socket_families(&profile.posture.seccomp)?;
    let names = seen.iter().map(|family| family.trim_start_matches("AF_").to_lowercase());
    let mut families: BTreeSet<_> = names.chain(["unix".into()]).collect();
    // A service that is handed its listening socket never makes one.
    if profile.proposal.takes_inbound && profile.proposal.listeners.is_empty() {
        families.extend(["inet".into(), "inet6".into()]);
    }
    Some(families)
}

fn shortfalls(profile: &Profile<'_>, families: Option<&BTreeSet<String>>) -> Vec<Shortfall> {
    let (proposal, granted) = (profile.proposal, &profile.granted);
    let calls = "AppArmor does not filter system calls; deploy the target's own export beside it.";
    let mut shortfalls = vec![Shortfall::none(Axis::Seccomp, "no-calls", calls)];
    let is_local = |family: &String| ["unix", "netlink"].contains(&family.as_str());
    if !families.is_some_and(|families| families.iter().all(is_local)) {
        let why = "AppArmor knows socket families, and no hosts or ports";
        shortfalls.push(Shortfall::open_egress("no-hosts", proposal, granted, why));
    }
    shortfalls.extend(rejected_inside(proposal, granted, &profile.posture.filesystem));
    let locked = locked_files(profile);
    let what =
        format!("AppArmor counts an exclusive lock as a write, so {} is writable.", list(&locked));
    let shortfall =
        || Shortfall::partial(Axis::Filesystem, "locked-files", what).leaving(locked.clone());
    shortfalls.extend((!locked.is_empty()).then(shortfall));
    shortfalls
}

fn locked_files<'a>(profile: &Profile<'a>) -> Vec<&'a AbsPath> {
    let files = profile.proposal.life.locked_files.iter();
    files.filter(|file| !profile.posture.filesystem.allows(file)).collect()
}

/// The D-Bus that listens on this socket, if one does.
fn bus_at(socket: &AbsPath) -> Option<&'static str> {
    match socket.as_str().rsplit_once('/')? {
        (_, "system_bus_socket") => Some("system"),
        (folder, "bus") if folder.contains("/run/user/") => Some("session"),
        _ => None,
    }
}

/// The path, quoted, with `suffix` as a pattern. AppArmor sees a path after its links are followed,
/// so those that most systems have are allowed for.
fn pattern(path: &AbsPath, suffix: &str) -> String {
    let linked = [("/var/run", "/{var/,}run"), ("/bin", "/{usr/,}bin"), ("/sbin", "/{usr/,}sbin")];
    let (link, either) =
        linked.into_iter().find(|(link, _)| path.is_within(link)).unwrap_or(("", ""));
    let mut text = either.to_string();
    for character in path.as_str()[link.len()..].trim_end_matches('/').chars() {
        text.extend("\\\"*?[]{}^,".contains(character).then_some('\\'));
        text.push(character);
    }
    format!("\"{text}{suffix}\"")
}

fn with_contents(path: &AbsPath) -> String {
    pattern(path, if path.is_root() { "/{,**}" } else { "{,/,/**}" })
}

fn paths(profile: &Profile<'_>, rules: &mut Rules) -> Result<()> {
    let (proposal, approved) = (profile.proposal, &profile.posture.filesystem);
    rules.section("It may read, lock and load what its user may.");
    rules.add("/{,**} rmk");
    rules.add(DEVICES);
    rules.add("/proc/[1-9]*/** w");
    for (item, (path, _)) in profile.granted.items().filter_map(|item| Some((item, item.path()?))) {
        let in_hosts_run = written_in_run(item).filter(|_| is_on_the_host(profile));
        let parts = in_hosts_run.map_or(vec![path], |entries| entries.keys().collect());
        refuse_control_characters(parts.iter().copied())?;
        rules.section(&reason(profile, item));
        parts.iter().for_each(|part| rules.add(format!("{} wl", with_contents(part))));
    }
    // A denial beats every grant, so one must not cover a grant further in.
    let holds_no_grant =
        |closed: &&AbsPath| !approved.writable_paths.iter().any(|path| path.is_within(closed));
    let closed: Vec<_> = approved.readonly_paths.iter().filter(holds_no_grant).collect();
    let reached = proposal
        .life
        .sockets_reached
        .iter()
        .filter(|socket| !proposal.life.socket_files.contains(*socket));
    refuse_control_characters(
        closed.iter().copied().chain(reached.clone()).chain(locked_files(profile)),
    )?;
    for path in closed {
        rules.section("Read-only in the baseline.");
        rules.add(format!("deny {} wl", with_contents(path)));
    }
    for socket in reached {
        rules.section("A socket that it connects to, which AppArmor counts as a write.");
        rules.add(format!("{} w", pattern(socket, "")));
        if let Some(bus) = bus_at(socket) {
            rules
                .comment("Where the kernel lets it, the bus asks AppArmor about each message too.");
            rules.add(format!("dbus bus={bus}"));
        }
    }
    for file in locked_files(profile) {
        rules.section("It takes an exclusive lock on this, which AppArmor counts as a write.");
        rules.add(format!("{} w", pattern(file, "{,/}")));
    }
    Ok(())
}

fn programs(subject: &Subject<'_>, rules: &mut Rules, limits: &mut Limits) -> Result<()> {
    let life = &subject.profile.proposal.life;
    let is_library = |file: &&AbsPath| {
        let name = file.as_str().rsplit('/').next().unwrap_or_default();
        name.ends_with(".so") || name.contains(".so.")
    };
    let behind_links = life.code_files.keys().filter(|file| !is_library(file));
    let seen: BTreeSet<_> = life.programs.keys().chain(behind_links).collect();
    refuse_control_characters(seen.iter().copied())?;
    if seen.is_empty() || life.has_unlisted_code {
        limits.add(
            "ANY program may run, since the evidence does not name all that did; give a trace.",
        );
        rules.section("Programs.");
        rules.add("/** ix");
        return Ok(());
    }
    rules.section("The programs that were seen.");
    seen.iter().for_each(|program| rules.add(format!("{} ix", pattern(program, ""))));
    if subject.mode == Mode::Audit {
        rules.comment("Without a rule, a program would leave this profile and its denials.");
        rules.add("audit /** ix");
    }
    limits.add(
        "A program is matched after its links are followed. If the workload starts one by a link, \
         as /bin/sh often is, the file listing must hold that link.",
    );
    limits.add(
        "Of the devices, only null, zero, full, random, urandom and terminals can be written.",
    );
    Ok(())
}

fn processes(profile: &Profile<'_>, name: &str, rules: &mut Rules) {
    let podman = profile.proposal.baseline.platform() == Platform::PODMAN;
    let engines = ["unconfined", "runc", "crun"].into_iter().chain(podman.then_some("podman"));
    rules.section("The host may signal and watch it, and its processes one another.");
    engines.for_each(|peer| rules.add(format!("signal (receive) peer={peer}")));
    rules.add("ptrace (readby, tracedby) peer=unconfined");
    // Under no-new-privileges a runtime that has a profile of its own stacks this one on it.
    for peer in [name.to_string(), format!("{name}//&{{crun,runc}}")] {
        rules.add(format!("signal (send, receive) peer={peer}"));
        rules.add(format!("ptrace (read, readby) peer={peer}"));
    }
}

fn engine_denials(subject: &Subject<'_>, rules: &mut Rules, limits: &mut Limits) {
    let profile = subject.profile;
    if is_on_the_host(profile) {
        return;
    }
    rules.section("The engine's default profile refuses these, and so does this one in any mode.");
    ENGINE_DENIALS.iter().for_each(|denial| rules.add(format!("deny {denial}")));
    rules.add("deny signal (send) peer=unconfined");
    rules.add("deny ptrace (read, trace) peer=unconfined");
    let is_the_kernels = |path: &&AbsPath| path.is_within("/proc") || path.is_within("/sys");
    let cut: Vec<_> =
        profile.posture.filesystem.writable_paths.iter().filter(is_the_kernels).collect();
    if !cut.is_empty() {
        let text =
            format!("Like the engine's default, this refuses most writes to {}.", list(&cut));
        limits.tighter_each(cut, text);
    }
    let options = &profile.proposal.baseline.deployment.container().other_security_options;
    if options
        .iter()
        .any(|option| option.starts_with("apparmor") && !option.ends_with("unconfined"))
    {
        limits.add(
            "The baseline names an AppArmor profile of its own. This replaces it without its \
             rules; compare the two.",
        );
    }
}
