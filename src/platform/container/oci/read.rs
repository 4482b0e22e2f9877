//! An OCI runtime's config.json.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::baseline::loader::Loader;
use crate::baseline::profiles::Wanted;
use crate::baseline::settings::{Giver, Statements, Syntax, Table, named};
use crate::baseline::{
    Baseline, Deployment, Mount, MountKind, MountOption, OptionKind, Origin, Platform, Setting,
    User, has_option,
};
use crate::catalog::{Capability, CapabilitySet, Engine};
use crate::input::document::Node;
use crate::input::{NamedFile, Result};
use crate::platform::container::read::mounts::is_option;
use crate::platform::{Role, Shared, Source};
use crate::posture::{AbsPath, Axis};

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("settings.tsv")));

/// The kernel's own filesystems, which hold no files of the workload's.
const VIRTUAL: [&str; 6] = ["proc", "sysfs", "cgroup", "cgroup2", "devpts", "mqueue"];

/// A config, and any partial ones after it: a later value replaces an earlier, and mounts go by target.
struct Configs<'a>(&'a [Node]);

impl Configs<'_> {
    fn at(&self, path: &str) -> Option<Node> {
        self.0.iter().map(|config| config.at(path)).rfind(|node| !node.is_null())
    }

    fn items(&self, path: &str) -> Result<Vec<Node>> {
        self.at(path).map_or(Ok(Vec::new()), |list| list.items())
    }

    fn switch(&self, path: &str) -> Result<Option<Origin>> {
        let Some(node) = self.at(path) else { return Ok(None) };
        Ok(node.is_true()?.then(|| (&node).into()))
    }
}

/// A config.json, and fragments that replace parts of it.
#[derive(Clone, Default)]
pub struct ConfigFiles(Vec<Node>);

impl Source for ConfigFiles {
    fn name(&self) -> &'static str {
        "an OCI config"
    }

    fn fork(&self, _: Option<&str>) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    fn take_documents(
        &mut self,
        _: &NamedFile,
        roots: &mut Vec<Node>,
        _: &mut Loader,
    ) -> Result<()> {
        self.0.extend(roots.extract_if(.., |root| root.has("ociVersion")));
        Ok(())
    }

    fn role(&self) -> Option<Role> {
        (!self.0.is_empty()).then_some(Role::Whole)
    }

    fn read(&self, _: &Shared, loader: &mut Loader) -> Result<Baseline> {
        read(&self.0, Giver::Deployment, loader)
    }
}

/// `giver` says whether the deployment wrote the config, or an engine did.
pub fn read(configs: &[Node], giver: Giver, loader: &mut Loader) -> Result<Baseline> {
    for config in configs {
        config.get("process").refuse_misspelt(&["noNewPrivileges", "capabilities"])?;
        config.get("root").refuse_misspelt(&["readonly"])?;
    }
    let configs = Configs(configs);
    let mut baseline = Baseline::default();
    let unstated = Origin::Default("the OCI runtime".into());
    baseline.set_every_axis(&unstated);
    baseline.deployment = Deployment::Plain(Platform::OCI);
    read_process(&configs, &mut baseline)?;
    let wanted = configs.at("linux.seccomp").map_or(Wanted::Unconfined, Wanted::Inline);
    loader.apply_filter(wanted, &unstated, Engine::Containerd, &mut baseline)?;
    read_mounts(&configs, &mut baseline)?;
    read_namespaces(&configs, &mut baseline)?;
    baseline.settings = TABLE.settle(statements(&configs).map(|_, word| word.given_by(giver)));
    Ok(baseline)
}

fn statements(configs: &Configs<'_>) -> Statements {
    let syntax = Syntax { named: &["env", "annotations", "sysctl"], ..Syntax::PLAIN };
    let mut stated = Statements::default();
    for config in configs.0 {
        let mut own = Statements::default();
        own.walk_but("", config, &["mounts"], &syntax);
        for mount in config.get("mounts").items().unwrap_or_default() {
            let key = named("mounts", mount.get("destination").as_text().unwrap_or_default());
            stated.take(&key);
            own.walk_but(&key, &mount, &["destination"], &syntax);
        }
        let variables = own.take("process.env");
        own.graft("environment", variables);
        stated.overlay(own);
    }
    // A network filesystem's options may hold a password.
    stated.retain(|key, word| !key.ends_with("].options") || is_option(word.value()));
    stated
}

fn read_process(configs: &Configs<'_>, baseline: &mut Baseline) -> Result<()> {
    if let Some(sets) = configs.at("process.capabilities") {
        baseline.set_origin(Setting::Axis(Axis::Capabilities), &(&sets).into());
        baseline.posture.capabilities = CapabilitySet::NONE;
        let ambient = sets.get("ambient").texts()?;
        baseline.ambient_capabilities =
            ambient.iter().filter_map(|name| name.parse().ok()).collect();
        for name in if sets.is_map() { sets.get("bounding").items()? } else { sets.items()? } {
            match Capability::all().find(|capability| Some(capability.name()) == name.as_text()) {
                Some(capability) => baseline.grant(capability, &(&name).into()),
                None => baseline.note_ignored(
                    Axis::Capabilities,
                    &(&name).into(),
                    "runc",
                    "write the capability in capitals, with CAP_",
                ),
            }
        }
    } else {
        let what = "The config lists no capabilities: runc 1.3 and later then keep all of the \
            caller's, and earlier versions none; all are assumed.";
        baseline.cannot_tell(Axis::Capabilities, what, "add `process.capabilities`");
    }
    if let Some(origin) = configs.switch("process.noNewPrivileges")? {
        baseline.forbid_new_privileges(&origin);
    }
    let id = |path| configs.at(path).map_or(Ok(None), |node| node.number());
    baseline.user = User::numbered(id("process.user.uid")?, id("process.user.gid")?);
    baseline.working_directory =
        configs.at("process.cwd").and_then(|folder| folder.as_text()?.parse().ok());
    Ok(())
}

fn read_mounts(configs: &Configs<'_>, baseline: &mut Baseline) -> Result<()> {
    if let Some(origin) = configs.switch("root.readonly")? {
        baseline.set_path(&AbsPath::root(), false, &origin);
    }
    let mut by_target = BTreeMap::new();
    for config in configs.0 {
        for listed in config.get("mounts").items()? {
            let destination = listed.get("destination");
            let target =
                destination.optional_text()?.ok_or_else(|| destination.expected("a path"))?;
            by_target.insert(AbsPath::root().join(&target), listed);
        }
    }
    for (target, listed) in by_target {
        let origin = Origin::from(&listed.get("destination"));
        let (modes, options): (Vec<_>, Vec<_>) = (listed.get("options").texts()?.into_iter())
            .partition(|option| ["ro", "rw", "rro", "rrw"].contains(&option.as_str()));
        let readonly = modes.last().is_some_and(|mode| mode.ends_with("ro"));
        let mut options: Vec<_> = options.into_iter().map(MountOption::new).collect();
        if modes.iter().rfind(|mode| mode.starts_with("rr")).is_some_and(|mode| mode == "rro") {
            options.push(MountOption::new("bind-recursive=readonly"));
        }
        let kind = match listed.get("type").text()?.trim().to_lowercase().as_str() {
            kind if kind == "bind" || has_option(&options, OptionKind::Bind) => MountKind::Bind,
            kind if VIRTUAL.contains(&kind) || target.as_str() == "/dev" => continue,
            "tmpfs" => MountKind::Tmpfs,
            _ => MountKind::Volume,
        };
        // A network filesystem's options may hold a password.
        options.retain(|option| kind != MountKind::Volume || is_option(option.as_str()));
        let source = listed.get("source").optional_text()?.filter(|_| kind == MountKind::Bind);
        if let Some(source) = &source {
            baseline.expose_host_path(source, source, target.as_str(), readonly, &origin);
        }
        baseline.mount(Mount { target, kind, source, readonly, options }, &origin);
    }
    for listed in
        configs.items("linux.readonlyPaths")?.iter().chain(&configs.items("linux.maskedPaths")?)
    {
        let path = AbsPath::root().join(listed.text()?);
        if !path.is_within("/proc") && !path.is_within("/sys") {
            baseline.set_path(&path, false, &listed.into());
        }
    }
    for device in configs.items("linux.devices")? {
        baseline.expose_device(device.get("path").text()?, &(&device).into());
    }
    Ok(())
}

fn read_namespaces(configs: &Configs<'_>, baseline: &mut Baseline) -> Result<()> {
    let listed = configs.items("linux.namespaces")?;
    let Some(place) = configs.at("linux.namespaces").or_else(|| configs.at("process.args")) else {
        let what = "The config is partial and lists no namespaces; egress is assumed open.";
        baseline.cannot_tell(Axis::Egress, what, "give the whole config.json before it");
        return Ok(());
    };
    for namespace in ["pid", "network", "ipc", "uts", "mount"] {
        if !listed.iter().any(|entry| entry.get("type").as_text() == Some(namespace)) {
            baseline.expose_namespace(namespace, &(&place).into());
        } else if namespace == "network" {
            let what = "The config does not say what its network namespace is connected to; egress is assumed open.";
            baseline.cannot_tell(
                Axis::Egress,
                what,
                "give the engine's own description, such as `docker inspect` output",
            );
        }
    }
    Ok(())
}
