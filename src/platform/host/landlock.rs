//! A script that runs a command under Landlock, through landrun.

use std::collections::BTreeSet;

use shell_words::quote;

use crate::derive::enforcement::Shortfall;
use crate::derive::enforcement::mounts::rejected_inside;
use crate::derive::phrases::short_list;
use crate::export::limits::Limits;
use crate::export::mounts::refuse_control_characters;
use crate::export::reasons::reason;
use crate::export::yaml_writer::comment;
use crate::export::{Format, Mode, Rendered, Subject};
use crate::input::{Error, Result};
use crate::posture::{Axis, Destination, Protocol};
use crate::review::Profile;

const SCRIPT: &str = include_str!("landlock.sh");
const FIRST_LINE: &str = "#!/bin/sh\n";

/// Landlock takes one rule for each port.
const MOST_PORTS: usize = 256;

/// The TCP ports that it may bind and connect to.
struct Ports {
    bind: BTreeSet<u16>,
    connect: BTreeSet<u16>,
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    if subject.mode == Mode::Audit {
        return Err(Error::new(
            "Landlock cannot log an act and let it happen",
            "leave out `--mode audit`, or use `--format apparmor`",
        ));
    }
    let profile = subject.profile;
    let ports = ports(profile);
    let mut limits = Limits::of("by Landlock", shortfalls(profile, &ports), subject);
    let mut rules = paths(profile)?;
    match ports {
        Ok(Ports { bind, connect }) => {
            let hosts = profile.granted.items().filter(|item| item.host().is_some());
            rules.extend(hosts.map(|item| comment(&reason(profile, item), "")));
            for (flag, ports) in [("--bind-tcp", bind), ("--connect-tcp", connect)] {
                rules.extend(ports.iter().map(|port| format!("set -- {flag} {port} \"$@\"\n")));
            }
        }
        Err(_) => rules += "set -- --unrestricted-network \"$@\"\n",
    }
    if profile.proposal.life.reaches_abstract_sockets {
        rules +=
            &comment("It connects to an abstract Unix socket, which is outside the sandbox.", "");
        rules += "set -- --unrestricted-scoped \"$@\"\n";
    } else {
        limits.add("It cannot signal a process outside the sandbox, or reach an abstract Unix socket there.");
    }
    if !profile.granted.no_new_privileges() {
        limits.add("Landlock sets no-new-privileges, so a setuid program gains nothing.");
    }
    limits.add("It needs landrun 0.1.17 or later, bash, and Linux 6.7 or later with Landlock on.");
    let body = SCRIPT.trim_start_matches(FIRST_LINE).replacen("# RULES", &rules, 1);
    let mut rendered = limits.above(&body, subject, &how_to_apply());
    rendered.text.insert_str(0, FIRST_LINE);
    Ok(rendered)
}

pub fn how_to_apply() -> String {
    format!("sh {} COMMAND [ARGUMENTS]", Format::LANDLOCK.file_name)
}

fn paths(profile: &Profile<'_>) -> Result<String> {
    let granted = || profile.granted.items().filter_map(|item| Some((item, item.path()?)));
    let life = &profile.proposal.life;
    let sockets = life.sockets_reached.difference(&life.socket_files);
    let all: Vec<_> = granted().map(|(_, (path, _))| path).chain(sockets.clone()).collect();
    refuse_control_characters(all.iter().copied())?;
    if let Some(path) = all.into_iter().find(|path| path.as_str().contains(',')) {
        let problem = format!("landrun cannot name the path {path}, which holds a comma");
        return Err(Error::new(
            problem,
            "reject that item and add its parent directory with `amend`",
        ));
    }
    let mut rules = String::new();
    for (item, (path, _)) in granted() {
        let path = quote(path.as_str());
        rules += &comment(&reason(profile, item), "");
        rules += &format!("provide {path}\nset -- --rw {path} \"$@\"\n");
    }
    for socket in sockets.map(|socket| quote(socket.as_str())) {
        rules += &format!("if [ -S {socket} ]; then set -- --unix {socket} \"$@\"; fi\n");
    }
    Ok(rules)
}

/// Or why TCP cannot be limited.
fn ports(profile: &Profile<'_>) -> std::result::Result<Ports, &'static str> {
    let proposal = profile.proposal;
    if proposal.takes_inbound && proposal.listeners.is_empty() {
        return Err("the ports that it serves are not known, and Landlock would close them too");
    }
    let of = |destinations: Vec<&Destination>| {
        let mut ports = BTreeSet::new();
        for one in destinations.iter().filter(|one| one.protocol.is_none_or(|p| p == Protocol::Tcp))
        {
            ports.extend(one.ports.map(|range| range.first..=range.last)?);
        }
        Some(ports).filter(|ports| ports.len() <= MOST_PORTS)
    };
    let why = "Landlock takes single ports, and more are approved than it can list";
    let mut connect = of(profile.posture.egress.destinations().collect()).ok_or(why)?;
    connect.extend(&proposal.life.loopback_ports);
    let numbered = proposal.listeners.iter().filter(|listener| listener.ports.is_some());
    // Port 0 asks the kernel for any free one.
    let bind = of(numbered.collect()).ok_or(why)?.into_iter().chain([0]).collect();
    Ok(Ports { bind, connect })
}

fn shortfalls(
    profile: &Profile<'_>,
    ports: &std::result::Result<Ports, &'static str>,
) -> Vec<Shortfall> {
    let (proposal, granted) = (profile.proposal, &profile.granted);
    let egress = match ports {
        Err(why) => Shortfall::open_egress("no-ports", proposal, granted, why),
        Ok(Ports { connect, .. }) => {
            let tcp = match short_list(connect) {
                ports if ports.is_empty() => "refuses a plain TCP connection".into(),
                ports => format!("lets TCP reach ANY host on port {ports}"),
            };
            let what = format!(
                "Landlock knows no hosts, and {tcp}. Its ports do not bind a hostile program, which can use \
                 MPTCP or UDP, or listen without a bind."
            );
            Shortfall::partial(Axis::Egress, "ports-only", what).leaving([Axis::Egress])
        }
    };
    let attributes = "Landlock lets a file's owner change its mode, times and attributes anywhere.";
    let mut shortfalls = vec![
        Shortfall::none(Axis::Seccomp, "no-calls", "Landlock does not filter system calls."),
        Shortfall::none(
            Axis::Capabilities,
            "no-capabilities",
            "Landlock drops no capability; run the script as a user who has none.",
        ),
        egress,
        Shortfall::partial(Axis::Filesystem, "attributes", attributes),
    ];
    shortfalls.extend(rejected_inside(proposal, granted, &profile.posture.filesystem));
    shortfalls
}
