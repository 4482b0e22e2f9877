//! A Docker or Podman container. A command line, a Compose service and `inspect` output all
//! become the same list of flags, which this module reads as the engine does.

pub mod health;
pub mod mounts;
mod network;
pub mod privileges;
pub mod settings;

use std::collections::BTreeMap;

use self::mounts::MountFlag;
use self::network::Neighbours;
use self::settings::{Scope, TABLE};
use super::guard::read::Guarding;
use crate::baseline::loader::Loader;
use crate::baseline::settings::{Sight, Statements};
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ContainerSetup, DeclaredCommand, MountKind, Origin, User};
use crate::catalog::{CapabilitySet, Engine};
use crate::input::{NamedFile, Result, scrub};
use crate::posture::{AbsPath, Axis};

pub use self::network::{find_neighbours, lender_and_mode};

/// The settings that `inspect` prints wherever a container has them. A pod has those after its own.
const REPORTED: [&str; 16] = [
    "command",
    "entrypoint",
    "environment",
    "group_add",
    "healthcheck",
    "init",
    "runtime",
    "security_opt",
    "user",
    "working_dir",
    "dns",
    "extra_hosts",
    "ipc",
    "pid",
    "sysctls",
    "uts",
];
const OF_ITS_OWN: usize = 10;

/// The flags that bear on the sandbox, other than mounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Flag {
    CapAdd,
    CapDrop,
    Privileged,
    SecurityOpt,
    ReadOnly,
    ReadOnlyTmpfs,
    #[strum(to_string = "network", serialize = "net")]
    Network,
    Pod,
    Pid,
    Ipc,
    Uts,
    Userns,
    Cgroupns,
    Device,
    DeviceCgroupRule,
    Gpus,
    VolumesFrom,
    UseApiSocket,
    Init,
    #[strum(serialize = "publish", serialize = "publish-all")]
    Publish,
    User,
    GroupAdd,
    Runtime,
    Workdir,
    Name,
    Hostname,
    Entrypoint,
    HealthCmd,
    HealthStartupCmd,
    NoHealthcheck,
    /// A word that may hold further flags, or the image.
    #[strum(disabled)]
    Unread,
}

impl Flag {
    fn bears_on_the_sandbox(self) -> bool {
        !matches!(
            self,
            Self::Name
                | Self::Hostname
                | Self::Entrypoint
                | Self::Publish
                | Self::HealthCmd
                | Self::HealthStartupCmd
                | Self::NoHealthcheck
        )
    }
}

#[derive(Clone)]
pub struct Container {
    pub engine: Engine,
    /// Relative paths start from this file's folder.
    pub file: NamedFile,
    pub image: Option<Term>,
    pub flags: Vec<(Flag, Term)>,
    pub mounts: Vec<MountFlag>,
    /// Those that a file gives word by word, and not as a flag.
    pub commands: Vec<DeclaredCommand>,
    /// What follows the entrypoint. It tells a guard from a workload, and is never shown.
    pub arguments: Vec<Term>,
    pub id: Option<Term>,
    /// The Compose service that it was made for.
    pub service: Option<String>,
    pub image_ids: Vec<String>,
    /// What guards the network that it has joined.
    pub guard: Option<Guarding>,
    /// The one variable of its environment that is read: a guard's script.
    pub guard_script: Option<String>,
    pub neighbours: Neighbours,
    /// What its processes hold, where the engine reports that.
    pub effective_capabilities: Option<CapabilitySet>,
    /// Every setting but its mounts, whether or not a flag above holds it too.
    pub stated: Statements,
    /// Its files of variables or labels, each with the key that it fills.
    pub listing_files: Vec<(&'static str, NamedFile)>,
    pub scope: Scope,
    /// The services that stand for its other replicas, by name.
    pub copies: Vec<(String, Statements)>,
    /// An engine describes it, and so adds what its image and its own defaults give.
    pub is_reported: bool,
    pub is_composed: bool,
}

/// For each network that the files define, whether it is internal.
pub type Networks = BTreeMap<String, bool>;

impl Container {
    pub fn new(engine: Engine, file: &NamedFile) -> Self {
        Self {
            engine,
            file: file.clone(),
            image: None,
            flags: Vec::new(),
            mounts: Vec::new(),
            commands: Vec::new(),
            arguments: Vec::new(),
            id: None,
            service: None,
            image_ids: Vec::new(),
            guard: None,
            guard_script: None,
            neighbours: Neighbours::default(),
            effective_capabilities: None,
            stated: Statements::default(),
            listing_files: Vec::new(),
            scope: Scope::of_file(file),
            copies: Vec::new(),
            is_reported: false,
            is_composed: false,
        }
    }

    pub fn all(&self, flag: Flag) -> impl Iterator<Item = &Term> {
        self.flags.iter().filter(move |(given, _)| *given == flag).map(|(_, term)| term)
    }

    pub fn last(&self, flag: Flag) -> Option<&Term> {
        self.all(flag).last()
    }

    /// The names that select this container, best first.
    /// A lone container without `--name` is not named after its image.
    pub fn names(&self, is_only: bool) -> Vec<String> {
        let name = self.last(Flag::Name).map(Term::shown);
        let image = self.image.as_ref().filter(|_| name.is_some() || !is_only).map(Term::shown);
        name.into_iter().chain(self.service.clone()).chain(image).collect()
    }

    /// Where the switch was turned on, if it is on.
    fn switch(&self, flag: Flag) -> Result<Option<&Origin>> {
        let Some(term) = self.last(flag) else { return Ok(None) };
        Ok(term.is_true()?.then_some(&term.origin))
    }

    /// The baseline, and the setup that the caller completes and makes its deployment.
    pub fn read(
        self,
        networks: &Networks,
        loader: &mut Loader,
    ) -> Result<(Baseline, ContainerSetup)> {
        let (mut baseline, mut setup) = (Baseline::default(), ContainerSetup::new(self.engine));
        baseline.start_from(self.engine);
        let bearing = self.flags.iter().filter(|(flag, _)| flag.bears_on_the_sandbox());
        bearing.for_each(|(_, term)| baseline.doubt(term));
        self.apply_capabilities(&mut baseline)?;
        self.apply_security_options(loader, &mut baseline, &mut setup)?;
        self.apply_networks(networks, &mut baseline, &mut setup);
        self.neighbours.apply(&mut setup);
        self.apply_guard(&mut baseline, &mut setup);
        let mut stated = self.statements(loader);
        self.apply_mounts(&mut baseline, &mut setup, &mut stated)?;
        baseline.settings = TABLE.settle(stated);
        baseline.settings.sight = self.sight();
        self.apply_exposures(&mut baseline)?;
        self.apply_identity(&mut baseline);
        baseline.commands = self.declared_commands()?;
        setup.has_init = self.switch(Flag::Init)?.is_some();
        setup.hostname = self.last(Flag::Hostname).map(Term::written);
        let words = self.stated.get("entrypoint").iter().chain(self.stated.get("command"));
        setup.program =
            words.flat_map(|word| word.value().split_whitespace().next()).next().map(String::from);
        setup.made_for = self.service;
        Ok((baseline, setup))
    }

    fn sight(&self) -> Sight {
        let is_in_doubt = self.guard.as_ref().is_some_and(|guard| guard.lacks_holder)
            || self.all(Flag::Unread).any(|word| !word.is_known())
            || self.image.as_ref().is_none_or(|image| !image.is_known())
                && self.stated.get("build.context").is_empty();
        match self.is_reported {
            _ if is_in_doubt => Sight::Only(&[]),
            true if self.last(Flag::Pod).is_some() => Sight::Only(&REPORTED[..OF_ITS_OWN]),
            true => Sight::Only(&REPORTED),
            false => Sight::All,
        }
    }

    fn apply_mounts(
        &self,
        baseline: &mut Baseline,
        setup: &mut ContainerSetup,
        stated: &mut Statements,
    ) -> Result<()> {
        let mut by_target = BTreeMap::new();
        if let Some(origin) = self.switch(Flag::ReadOnly)? {
            baseline.set_path(&AbsPath::root(), false, origin);
            if self.engine == Engine::Podman
                && self.last(Flag::ReadOnlyTmpfs).map_or(Ok(true), Term::is_true)?
            {
                for path in ["/run", "/tmp", "/var/tmp"] {
                    let target = Term::literal(path, Origin::Default(self.engine.to_string()));
                    by_target.insert(
                        AbsPath::root().join(path),
                        MountFlag::new(MountKind::Tmpfs, None, target),
                    );
                }
            }
        }
        for mount in &self.mounts {
            let target =
                if mount.target.is_known() { mount.target.value() } else { mount.target.written() };
            by_target.insert(AbsPath::root().join(&target), mount.clone());
        }
        for mut mount in by_target.into_values() {
            mount.add_tmpfs_defaults(self.engine);
            mount.state(&self.scope, stated);
            mount.apply(baseline, setup)?;
        }
        for other in self.all(Flag::VolumesFrom) {
            let what = format!(
                "The mounts taken from {} are not in the files; they are left out.",
                other.shown()
            );
            baseline.cannot_tell(
                Axis::Filesystem,
                what,
                "give the output of `docker inspect` for this container",
            );
        }
        Ok(())
    }

    fn apply_identity(&self, baseline: &mut Baseline) {
        baseline.name = self.last(Flag::Name).and_then(Term::public);
        if let Some(user) = self.last(Flag::User) {
            let written = Some(user.shown()).filter(|written| !written.is_empty());
            baseline.user = User { written, ..User::written(&user.value()) };
        }
        baseline.working_directory =
            self.last(Flag::Workdir).and_then(|folder| folder.public()?.parse().ok());
        let digest = self.image.as_ref().and_then(|image| image.split('@').pop()?.public());
        baseline.pin_image(&digest.unwrap_or_default());
        baseline.image = self.image.as_ref().map(|image| scrub(&image.shown()).into_owned());
        baseline.image_ids = self.image_ids.clone();
    }
}
