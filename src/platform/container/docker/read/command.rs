//! `docker run` and `podman run` command lines, or their flags alone.

use super::shell;
use crate::baseline::loader::file_name;
use crate::baseline::run_switches;
use crate::baseline::term::Term;
use crate::baseline::variables::Variables;
use crate::catalog::{Engine, did_you_mean};
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::guard::read::join_guards;
use crate::platform::container::read::mounts::MountFlag;
use crate::platform::container::read::{Container, Flag, Networks};

/// To find the image, every flag must be known.
const WITH_VALUE: &str = "add-host annotation arch attach authfile blkio-weight blkio-weight-device \
    cap-add cap-drop cert-dir cgroup-conf cgroup-parent cgroupns cgroups chrootdirs cidfile \
    conmon-pidfile cpu-count cpu-percent cpu-period cpu-quota cpu-rt-period cpu-rt-runtime cpu-shares \
    cpus cpuset-cpus cpuset-mems creds decryption-key detach-keys device device-cgroup-rule \
    device-read-bps device-read-iops device-write-bps device-write-iops dns dns-opt dns-option \
    dns-search domainname entrypoint env env-file env-merge expose gidmap gpus group-add group-entry \
    hostname hosts-file hostuser image-volume init-ctr init-path io-maxbandwidth io-maxiops ip ip6 ipc \
    isolation kernel-memory label label-file link link-local-ip log-driver log-opt mac-address memory \
    memory-reservation memory-swap memory-swappiness mount name net net-alias network network-alias \
    oom-score-adj os passwd-entry personality pid pidfile pids-limit platform pod pod-id-file \
    preserve-fd preserve-fds publish pull rdt-class requires restart retry retry-delay runtime sdnotify \
    seccomp-policy secret security-opt shm-size shm-size-systemd stop-signal stop-timeout storage-opt \
    subgidname subuidname sysctl systemd timeout tmpfs tz uidmap ulimit umask unsetenv user userns uts \
    variant volume volume-driver volumes-from workdir";

const SHORT: [(char, &str); 15] = [
    ('a', "attach"),
    ('c', "cpu-shares"),
    ('d', "detach"),
    ('e', "env"),
    ('h', "hostname"),
    ('i', "interactive"),
    ('l', "label"),
    ('m', "memory"),
    ('p', "publish"),
    ('P', "publish-all"),
    ('q', "quiet"),
    ('t', "tty"),
    ('u', "user"),
    ('v', "volume"),
    ('w', "workdir"),
];

type Words = std::iter::Peekable<std::vec::IntoIter<Term>>;

fn engine_named(program: &str) -> Option<Engine> {
    // A Makefile's recipe may start with `@`.
    match file_name(program).trim_start_matches('@').trim_end_matches(".exe") {
        "docker" | "nerdctl" => Some(Engine::Docker),
        "podman" => Some(Engine::Podman),
        _ => None,
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic)
}

/// The engine, and the number of words up to and with `run`, in a command that runs a container.
fn run_prefix(words: &[String]) -> Option<(Engine, usize)> {
    let (start, engine) =
        words.iter().enumerate().find_map(|(index, word)| Some((index, engine_named(word)?)))?;
    if ["echo", "printf"].contains(&words[0].as_str()) {
        return None;
    }
    let mut follows_flag = false;
    for (index, word) in words.iter().enumerate().skip(start + 1) {
        match word.as_str() {
            "run" | "create" => return Some((engine, index + 1)),
            "container" => {}
            _ if word.starts_with('-') || follows_flag => {}
            _ => return None,
        }
        follows_flag = word.starts_with('-') && !word.contains('=');
    }
    None
}

/// Whether the text holds a command that runs a container, or starts with a flag.
pub fn is_command(text: &str) -> bool {
    let text = text.replace("\\\n", " ");
    let mut rows =
        text.lines().map(str::trim).filter(|row| !row.is_empty() && !row.starts_with('#'));
    let runs = |row: &str| {
        run_prefix(&row.split_whitespace().map(String::from).collect::<Vec<_>>()).is_some()
    };
    rows.clone().next().is_some_and(|row| is_flag(row.trim_start_matches(['\'', '"'])))
        || rows.any(runs)
}

/// Adds the script's containers to `containers`; flags alone go to the last one there.
pub fn read(
    text: &Text,
    first_line: u64,
    file: &NamedFile,
    variables: Variables,
    containers: &mut Vec<Container>,
    networks: &mut Networks,
) -> Result<()> {
    let earlier = containers.len();
    // Flags on lines of their own carry on a command that has no image yet.
    let (mut takes_flags, mut found) = (true, false);
    for command in shell::commands(text, first_line, variables)? {
        let values: Vec<_> = command.iter().map(Term::value).collect();
        let mut words = command.into_iter().peekable();
        if values.first().is_some_and(|first| is_flag(first)) {
            if !takes_flags {
                return Err(words
                    .peek()
                    .map_or(&crate::baseline::Origin::Unstated, |word| &word.origin)
                    .error(
                        "these flags come after the image, so the engine never sees them",
                        "move them in front of the image",
                    ));
            }
            if containers.is_empty() {
                containers.push(Container::new(Engine::Docker, file));
            }
        } else if let Some((engine, length)) = run_prefix(&values) {
            words.nth(length - 1);
            containers.push(Container::new(engine, file));
        } else {
            networks.extend(created_network(&values));
            continue;
        }
        if let Some(container) = containers.last_mut() {
            let image = container.read_flags(&mut words, file)?;
            (takes_flags, found) = (image.is_none(), true);
            container.image = image.or(container.image.take());
            container.arguments = words.collect();
        }
    }
    if !found {
        return Err(text.error(
            "no `docker run` or `podman run` command stands by itself here",
            "give the command with its flags, outside any quotes or `$( )`",
        ));
    }
    join_guards(containers);
    // A later file's command for the same container replaces the earlier command.
    if let Some(([old], [new])) = containers.split_at_checked(earlier)
        && new.replaces(old)
    {
        containers.remove(0);
    }
    Ok(())
}

fn created_network(words: &[String]) -> Option<(String, bool)> {
    let start = words.windows(3).position(|three| {
        engine_named(&three[0]).is_some() && three[1..] == ["network", "create"]
    })?;
    let is_internal = |word: &String| word == "--internal" || word == "--internal=true";
    let name = words[start + 3..]
        .iter()
        .rfind(|word| !word.starts_with(['-', '>']) && !word.contains('>'))?;
    Some((name.clone(), words.iter().any(is_internal)))
}

impl Container {
    fn replaces(&self, old: &Self) -> bool {
        let image = |container: &Self| container.image.as_ref().map(Term::written);
        match (self.last(Flag::Name), old.last(Flag::Name)) {
            (Some(new), Some(old)) => new.value() == old.value(),
            _ => {
                image(self).is_none_or(|name| name.contains("IMAGE") || name.contains("$@"))
                    || image(self) == image(old)
            }
        }
    }

    /// Reads up to the image, and gives it. What follows belongs to the workload.
    fn read_flags(&mut self, words: &mut Words, file: &NamedFile) -> Result<Option<Term>> {
        while let Some(word) = words.next() {
            let value = word.value();
            if word.variables().any(|variable| variable.is_partial) {
                self.flags.push((Flag::Unread, word.clone()));
            }
            if value.starts_with(['–', '—', '“', '‘']) {
                return Err(word.error(
                    "a typographic dash or quote stands where a plain one belongs",
                    "retype it as -- or \"",
                ));
            } else if value == "--" {
                return Ok(words.next());
            } else if value.starts_with("--") {
                let (name, attached) = word
                    .split_once('=')
                    .map_or((word.clone(), None), |(name, value)| (name, Some(value)));
                self.read_flag(&name.value()[2..], &name, attached, words, file)?;
            } else if value.starts_with('-') {
                self.read_short_flags(&word, words, file)?;
            } else if value.is_empty() && !is_named_as_an_image(&word) {
                self.flags.push((Flag::Unread, word));
            } else if value.contains('=') {
                return Err(word.error(
                    "a NAME=value word stands where the image belongs",
                    "look for a flag before it that lacks its value, or a missing -e",
                ));
            } else {
                return Ok(Some(word));
            }
        }
        Ok(None)
    }

    /// `-dit`, `-u1000` or `-v /a:/b`.
    fn read_short_flags(&mut self, word: &Term, words: &mut Words, file: &NamedFile) -> Result<()> {
        for letter in word.value().chars().skip(1).take_while(|letter| *letter != '=') {
            let known = SHORT.iter().find(|(short, _)| *short == letter);
            let (_, name) = known.ok_or_else(|| {
                word.error(
                    "this is no flag of `docker run` or `podman run`",
                    "check its spelling; a long flag starts with two dashes",
                )
            })?;
            if is_switch(name) {
                self.read_flag(name, word, None, words, file)?;
                continue;
            }
            let attached = word
                .split_once(letter)
                .map(|(_, rest)| rest)
                .filter(|rest| !rest.written().is_empty());
            let attached = attached.map(|rest| {
                rest.split_once('=')
                    .filter(|(before, _)| before.written().is_empty())
                    .map_or(rest, |(_, after)| after)
            });
            return self.read_flag(name, word, attached, words, file);
        }
        Ok(())
    }

    fn read_flag(
        &mut self,
        name: &str,
        flag: &Term,
        attached: Option<Term>,
        words: &mut Words,
        file: &NamedFile,
    ) -> Result<()> {
        let value = if is_switch(name) {
            attached.unwrap_or_else(|| Term::literal("true", flag.origin.clone()))
        } else if WITH_VALUE.split(' ').any(|known| known == name) || name.starts_with("health") {
            attached
                .or_else(|| words.next())
                .ok_or_else(|| flag.error(format!("{} has no value", flag.shown()), "add it"))?
        } else {
            let hint = flag
                .public()
                .map(|_| did_you_mean(name, run_switches().chain(WITH_VALUE.split(' '))))
                .unwrap_or_default();
            return Err(flag.error(
                format!("{} is no flag of `docker run` or `podman run`{hint}", flag.shown()),
                "correct it, or leave it out if it does not bear on the sandbox",
            ));
        };
        let is_kept = ["volume", "tmpfs", "mount"].contains(&name)
            || (name.parse::<Flag>().is_ok()
                && !name.starts_with("health")
                && name != "entrypoint");
        if is_kept && swallows_flags(&value) {
            return Err(
                value.error("a quote here runs on over the flags after it", "close the quote")
            );
        }
        match name {
            "volume" => self.mounts.push(MountFlag::volume(&value)?),
            "tmpfs" => self.mounts.push(MountFlag::tmpfs(&value)),
            "mount" => self.mounts.push(MountFlag::long(&value)?),
            _ => {
                if name == "security-opt" && value.value().starts_with("seccomp") {
                    self.file = file.clone();
                }
                self.state(name, &value);
                self.flags.extend(name.parse().ok().map(|flag| (flag, value)));
            }
        }
        Ok(())
    }
}

/// An unset `$IMAGE` ends the flags; any other unset variable may hold more of them.
fn is_named_as_an_image(word: &Term) -> bool {
    let name = word.written().to_uppercase();
    name.contains("IMAGE") || name.contains("IMG")
}

/// Whether a value seems to contain further flags, as after a stray quote. Those may hold secrets (`-e`).
fn swallows_flags(value: &Term) -> bool {
    let value = value.value();
    let mut later_words = value.split_whitespace().skip(1);
    later_words.any(|word| word.starts_with("-e") || (word.starts_with("--") && is_flag(word)))
}

fn is_switch(name: &str) -> bool {
    run_switches().any(|known| known == name)
}
