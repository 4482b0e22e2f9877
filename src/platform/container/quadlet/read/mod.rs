//! A Podman Quadlet container, with its drop-ins and the pod, networks and volumes that it names.

mod file;
mod flags;

use std::rc::Rc;

use self::file::{QuadletFile, Setting};
use self::flags::Flags;
use crate::baseline::loader::{Candidate, Loader, beside, file_name};
use crate::baseline::settings::{Settings, named};
use crate::baseline::term::Term;
use crate::baseline::variables::Variables;
use crate::baseline::{
    Baseline, DeclaredCommand, Deployment, ExposureKind, Manager, Origin, Quadlet,
};
use crate::catalog::Arch;
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::guard;
use crate::platform::container::guard::read::join_guards;
use crate::platform::container::read::{Container, Networks};
use crate::platform::{Listed, Role, Shared, Source};
use crate::posture::{AbsPath, Axis, RiskLevel};

pub use self::file::section_of;

/// What only the owner of a network namespace may set.
const NETWORK_KEYS: [&str; 12] = [
    "Network",
    "NetworkAlias",
    "PublishPort",
    "ExposeHostPort",
    "IP",
    "IP6",
    "DNS",
    "DNSOption",
    "DNSSearch",
    "AddHost",
    "HostName",
    "Sysctl",
];

/// Among the fixed flags, it stands for a file of settings that is not read.
pub const MODULE_FLAG: &str = "module";

type Given = (NamedFile, Text);

/// Containers' files, with their pods, networks, volumes and drop-ins.
#[derive(Clone, Default)]
pub struct QuadletFiles(Vec<(NamedFile, Text)>);

impl Source for QuadletFiles {
    fn name(&self) -> &'static str {
        "Quadlet"
    }

    fn fork(&self, _: Option<&str>) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    fn take_text(&mut self, file: &NamedFile, text: &Text, _: bool) -> bool {
        let is_own = section_of(&text.content).is_some();
        self.0.extend(is_own.then(|| (file.clone(), text.clone())));
        is_own
    }

    fn role(&self) -> Option<Role> {
        let is_part = |(file, _): &(NamedFile, Text)| {
            ![".container", ".kube"].iter().any(|ending| file.name.ends_with(ending))
        };
        Role::of(&self.0, is_part)
    }

    fn list(&self, _: &Shared, _: &mut Loader) -> Result<Vec<Listed>> {
        list(&self.0)
    }

    fn read(&self, shared: &Shared, loader: &mut Loader) -> Result<Baseline> {
        read(&self.0, shared.variables()?, shared.networks.clone(), loader)
    }
}

fn is_container((_, text): &Given) -> bool {
    section_of(&text.content) == Some("Container")
}

fn is_whole(given @ (file, text): &Given) -> bool {
    let names_an_image = || text.content.lines().any(|row| row.trim_start().starts_with("Image="));
    is_container(given)
        && (file.name.ends_with(".container")
            || (!file.name.ends_with(".conf") && names_an_image()))
}

fn is_guard(file: &QuadletFile) -> bool {
    let words = file.last("Exec").and_then(|exec| exec.words().ok()).unwrap_or_default();
    words.get(2).is_some_and(|program| program == guard::PROGRAM)
}

/// Each `Network=` of the containers that are no guards, and of their drop-ins, given or beside them.
fn joined_networks(files: &[Given]) -> Result<Vec<String>> {
    // These drop-ins are other workloads' too, so they are no inputs of the one that is read.
    let mut loader = Loader::new(Arch::default(), None, Default::default());
    let mut joined = Vec::new();
    for given @ (file, text) in files.iter().filter(|given| is_container(given)) {
        let mut read = QuadletFile::new(file, text, "Container")?;
        // A project reads each container's file alone, so a guard's workload is looked for beside it.
        if is_guard(&read) {
            let Some(unit) = read.stem().strip_suffix("-guard") else { continue };
            let file = beside(file, &format!("{unit}.container"));
            let Some(text) = loader.referred_text(&file)? else { continue };
            read = QuadletFile::new(&file, &text, "Container")?;
        }
        if is_whole(given) {
            read.add_drop_ins(&[], &mut loader)?;
        }
        joined.extend(read.all("Network").iter().map(|network| network.value().to_string()));
    }
    Ok(joined)
}

/// The whole containers among the files, without the egress guards.
fn workloads(files: &[Given]) -> Result<Vec<QuadletFile>> {
    if let Some((_, text)) =
        files.iter().find(|(_, text)| section_of(&text.content) == Some("Kube"))
    {
        let problem = "a .kube file only points to its workload";
        return Err(text.error(problem, "give the manifest that its Yaml= names"));
    }
    let whole = files.iter().filter(|given| is_whole(given));
    let mut read = whole
        .map(|(file, text)| QuadletFile::new(file, text, "Container"))
        .collect::<Result<Vec<_>>>()?;
    // One that only calls itself a guard is a workload, unless a workload's comparison covers it.
    if read.iter().any(is_guard) {
        let joined = joined_networks(files)?;
        read.retain(|file| {
            !(is_guard(file) && joined.contains(&format!("{}.container", file.stem())))
        });
    }
    Ok(read)
}

fn list(files: &[Given]) -> Result<Vec<Listed>> {
    let listed = |file: &QuadletFile| Listed::whole(vec![file.stem().into()]);
    Ok(workloads(files)?.iter().map(listed).collect())
}

fn read(
    files: &[Given],
    variables: Option<Variables>,
    networks: Networks,
    loader: &mut Loader,
) -> Result<Baseline> {
    let mut drop_ins: Vec<_> =
        files.iter().filter(|given| is_container(given) && !is_whole(given)).collect();
    let candidate = |file: QuadletFile| {
        let names = [file.stem().into(), file_name(&file.file.name).into(), file.resource_name()];
        Candidate { names: names.into(), workload: file }
    };
    let mut candidates: Vec<_> = workloads(files)?.into_iter().map(candidate).collect();
    let is_alone = candidates.is_empty() && !drop_ins.is_empty();
    if is_alone {
        let (file, text) = drop_ins.remove(0);
        let workload = QuadletFile::new(file, text, "Container")?;
        candidates.push(Candidate { names: Vec::new(), workload });
    }
    let mut unit = loader.choose("Quadlet containers", candidates)?;
    let all = workloads(files)?;
    let others: Vec<_> = all.iter().map(|other| format!("{}.container.d", other.stem())).collect();
    let own = format!("{}.container.d", unit.stem());
    drop_ins.retain(|(file, _)| {
        let folder = file.path.parent().and_then(|folder| folder.file_name()?.to_str());
        folder.is_none_or(|folder| folder == own || !others.iter().any(|other| other == folder))
    });
    unit.add_drop_ins(&drop_ins, loader)?;

    let variables = Rc::new(variables.unwrap_or_default());
    let mut reader = Reader {
        files,
        loader,
        variables,
        networks,
        missing: Vec::new(),
        other_units: Vec::new(),
        unread: None,
    };
    let mut quadlet = Quadlet { container_name: unit.resource_name(), ..Quadlet::default() };
    let mut container = reader.container(&unit, &mut quadlet, true)?;
    let names =
        [format!("{}.container", unit.stem()), format!("container:{}", unit.resource_name())];
    let joins = |other: &&QuadletFile| {
        other.all("Network").iter().any(|network| names.iter().any(|name| name == network.value()))
    };
    container.neighbours.joiners =
        all.iter().filter(joins).map(|other| other.stem().into()).collect();
    let Reader { networks, missing, other_units, unread, .. } = reader;
    let (mut baseline, mut setup) = container.read(&networks, loader)?;
    if let Some(reload) = unit.last("ReloadCmd") {
        let (words, origin) = (reload.words()?, reload.assignment.origin.clone());
        baseline.commands.push(DeclaredCommand { name: "ReloadCmd".into(), words, origin });
    }
    baseline.settings.add_part("the unit", unit.unit_settings());
    other_units
        .into_iter()
        .for_each(|(name, settings)| baseline.settings.add_part(&name, settings));
    if let Some((setting, key)) = unread {
        note_unread(&setting, key, &mut baseline);
        quadlet.fixed_flags.insert(MODULE_FLAG.into());
    }
    for name in missing {
        let what = format!(
            "{name} is not among the files; the mounts that it may give or bind are left out."
        );
        baseline.cannot_tell(Axis::Filesystem, what, "put it beside the container's file");
    }
    baseline.name = (!is_alone).then(|| unit.stem().into());
    setup.manager = Manager::Quadlet(quadlet);
    baseline.deployment = Deployment::Container(setup.into());
    Ok(baseline)
}

struct Reader<'a> {
    files: &'a [Given],
    loader: &'a mut Loader,
    variables: Rc<Variables>,
    networks: Networks,
    /// The pods and volumes that are named and not there.
    missing: Vec<String>,
    /// What systemd does around the pod, networks, volumes and guard that it names, by their files' names.
    other_units: Vec<(String, Settings)>,
    /// Where a key lets Podman take settings from a file that is not read.
    unread: Option<(Origin, &'static str)>,
}

/// A module of containers.conf may set anything that a flag does, for the container or its pod.
fn note_unread(origin: &Origin, key: &str, baseline: &mut Baseline) {
    let what = format!("takes settings from a module or a global flag, by {key}=");
    baseline.expose(ExposureKind::Unconfined, what, RiskLevel::High, origin);
    baseline.name_exposure(key);
    let what = format!(
        "What {key}= at {origin} sets is not read. A module can make the container privileged, share the \
         host's namespaces or add mounts."
    );
    baseline.cannot_tell(None, what, "move its settings into the container's file");
}

impl Reader<'_> {
    /// Among the given files, or else beside the one that names it, or beside that drop-in's folder.
    fn find(
        &mut self,
        name: &str,
        from: &Setting,
        section: &'static str,
    ) -> Result<Option<QuadletFile>> {
        let mut found = self.files.iter().rfind(|(file, _)| file_name(&file.name) == name).cloned();
        let is_drop_in = from.assignment.drop_in.is_some();
        for path in
            [Some(name.to_string()), is_drop_in.then(|| format!("../{name}"))].iter().flatten()
        {
            if found.is_none() && !name.contains('/') {
                let file = beside(&from.file, path);
                found = self.loader.referred_text(&file)?.map(|text| (file, text));
            }
        }
        let Some((file, text)) = found else { return Ok(None) };
        let mut read = QuadletFile::new(&file, &text, section)?;
        read.add_drop_ins(&[], self.loader)?;
        if section != "Container" || is_guard(&read) {
            self.other_units.push((format!("the unit of {name}"), read.unit_settings()));
        }
        Ok(Some(read))
    }

    /// Reads one container. Its guard is followed only if `is_workload`, so containers that name each other
    /// cannot cause endless recursion.
    fn container(
        &mut self,
        unit: &QuadletFile,
        quadlet: &mut Quadlet,
        is_workload: bool,
    ) -> Result<Container> {
        let mut flags = Flags::new(unit, &self.variables)?;
        let settings = NETWORK_KEYS.into_iter().flat_map(|key| unit.all(key));
        quadlet.network_keys =
            settings.map(|one| (one.assignment.key.clone(), one.value().to_string())).collect();
        self.find_unread(unit);
        self.add_pod(unit, &mut flags, quadlet)?;
        self.add_mounts(unit, &mut flags, quadlet)?;
        let owner =
            self.add_networks(unit, &mut flags)?.filter(|owner| is_workload && is_guard(owner));
        for setting in unit.all("PodmanArgs") {
            let words = setting.words()?;
            flags.add(setting, &words)?;
            quadlet.fixed_flags.extend(flag_names(&words));
        }
        let mut containers = vec![flags.finish(unit)?];
        if let Some(guard) = owner {
            let mut guards = Quadlet::default();
            containers.push(self.container(&guard, &mut guards, false)?);
            quadlet.network_keys.retain(|(key, _)| key == "Sysctl");
            quadlet.network_keys.extend(guards.network_keys);
            join_guards(&mut containers);
        }
        Ok(containers.swap_remove(0))
    }

    fn find_unread(&mut self, file: &QuadletFile) {
        let is_harmless = |setting: &Setting| {
            setting
                .words()
                .is_ok_and(|words| words.iter().all(|word| word.starts_with("--log-level=")))
        };
        for key in ["ContainersConfModule", "GlobalArgs"] {
            let found = file.all(key).into_iter().find(|setting| !is_harmless(setting));
            self.unread =
                self.unread.take().or(found.map(|one| (one.assignment.origin.clone(), key)));
        }
    }

    fn add_pod(
        &mut self,
        unit: &QuadletFile,
        flags: &mut Flags,
        quadlet: &mut Quadlet,
    ) -> Result<()> {
        let Some((setting, name)) = unit.last("Pod").zip(unit.text("Pod")) else { return Ok(()) };
        flags.add(setting, &[format!("--pod={name}")])?;
        let Some(pod) = self.find(name, setting, "Pod")? else {
            self.missing.push(name.into());
            return Ok(());
        };
        self.add_mounts(&pod, flags, &mut Quadlet::default())?;
        if unit.all("Network").is_empty() {
            self.add_networks(&pod, flags)?;
        }
        for (key, flag) in [("PublishPort", "--publish"), ("UserNS", "--userns")] {
            for setting in pod.all(key) {
                flags.add(setting, &[format!("{flag}={}", setting.value())])?;
            }
        }
        self.find_unread(&pod);
        flags.container.stated.graft("pod", pod.statements(&["Volume", "PublishPort", "UserNS"]));
        // A pod hands its mounts, devices and namespaces to each of its containers.
        for setting in pod.all("PodmanArgs") {
            let words = of_a_container(setting.words()?);
            flags.add(setting, &words)?;
            quadlet.fixed_flags.extend(flag_names(&words));
        }
        Ok(())
    }

    /// Gives the container whose network it joins, if that is among the files.
    fn add_networks(
        &mut self,
        unit: &QuadletFile,
        flags: &mut Flags,
    ) -> Result<Option<QuadletFile>> {
        let mut owner = None;
        for setting in unit.all("Network") {
            let name = setting.value().split(':').next().unwrap_or_default();
            let network = if let Some(stem) = name.strip_suffix(".network") {
                let found = self.find(name, setting, "Network")?;
                let own_name =
                    found.as_ref().map_or(format!("systemd-{stem}"), QuadletFile::resource_name);
                let defined = found.as_ref().map(|network| network.statements(&["NetworkName"]));
                flags.container.stated.graft(&named("network", stem), defined.unwrap_or_default());
                self.networks
                    .extend(found.map(|network| (own_name.clone(), is_internal(&network))));
                own_name
            } else if let Some(stem) = name.strip_suffix(".container") {
                owner = self.find(name, setting, "Container")?;
                let own_name =
                    owner.as_ref().map_or(format!("systemd-{stem}"), QuadletFile::resource_name);
                format!("container:{own_name}")
            } else {
                setting.value().into()
            };
            flags.add(setting, &[format!("--network={network}")])?;
        }
        Ok(owner)
    }

    fn add_mounts(
        &mut self,
        unit: &QuadletFile,
        flags: &mut Flags,
        quadlet: &mut Quadlet,
    ) -> Result<()> {
        let mut written = Vec::new();
        let is_readonly = unit.switch("ReadOnly").is_some_and(|(_, is_on)| is_on);
        if let Some((setting, true)) = unit.switch("VolatileTmp").filter(|_| !is_readonly) {
            written.push((setting, "--tmpfs", "/tmp:rw,size=512M,mode=1777".to_string()));
        }
        for (key, flag) in [("Tmpfs", "--tmpfs"), ("Volume", "--volume")] {
            written.extend(unit.all(key).into_iter().map(|one| (one, flag, one.value().into())));
        }
        for setting in unit.all("Mount") {
            written.extend(setting.words()?.into_iter().map(|word| (setting, "--mount", word)));
        }
        for (setting, flag, value) in written {
            let name = volume_file(flag, &value);
            let volume = name.map(|name| self.find(name, setting, "Volume")).transpose()?.flatten();
            self.missing.extend(name.filter(|_| volume.is_none()).map(String::from));
            let by_engine = name.map_or(value.clone(), |name| {
                let usual = || format!("systemd-{}", name.trim_end_matches(".volume"));
                value.replacen(
                    name,
                    &volume.as_ref().map_or_else(usual, QuadletFile::resource_name),
                    1,
                )
            });
            flags.add(setting, &[format!("{flag}={by_engine}")])?;
            let Some(mount) = flags.container.mounts.last_mut() else { continue };
            if let Some(volume) = &volume {
                mount.stated = volume.statements(&["VolumeName"]);
                let term = |key| {
                    Some(Term::literal(
                        volume.text(key)?,
                        volume.last(key)?.assignment.origin.clone(),
                    ))
                };
                let options =
                    term("Type").filter(|kind| kind.value() == "bind").or(term("Options"));
                mount.set_driver_options(options.as_ref(), term("Device").as_ref());
            }
            let target = AbsPath::root().join(&mount.target.shown());
            quadlet.mounts.insert(target, (setting.assignment.key.clone(), value));
        }
        Ok(())
    }
}

/// The flags of `podman pod create` that `podman run` has too. The pod's own are facts, and are not rated.
fn of_a_container(words: Vec<String>) -> Vec<String> {
    let is_the_pods = |word: &str| {
        ["--infra", "--share", "--exit-policy", "--name", "--pod-id"]
            .iter()
            .any(|start| word.starts_with(start))
    };
    let mut is_kept = true;
    let keep = |word: &String| {
        is_kept = if word.starts_with('-') { !is_the_pods(word) } else { is_kept };
        is_kept
    };
    words.into_iter().filter(keep).collect()
}

/// The `.volume` file that a mount takes as its source.
fn volume_file<'a>(flag: &str, value: &'a str) -> Option<&'a str> {
    let source = if flag == "--mount" {
        let mut fields = value.split(',').filter_map(|field| field.split_once('='));
        fields.find(|(key, _)| ["source", "src"].contains(key))?.1
    } else {
        value.split_once(':')?.0
    };
    Some(source).filter(|source| source.ends_with(".volume") && !source.contains('/'))
}

fn is_internal(network: &QuadletFile) -> bool {
    let has_flag = |setting: &&Setting| setting.value().split(' ').any(|word| word == "--internal");
    network.switch("Internal").is_some_and(|(_, is_on)| is_on)
        || network.all("PodmanArgs").iter().any(has_flag)
}

/// The long names of the flags among the words. A sysctl counts only where it is the network's.
fn flag_names(words: &[String]) -> impl Iterator<Item = String> {
    let has_network_sysctl =
        words.iter().any(|word| word.trim_start_matches("--sysctl=").starts_with("net."));
    let name = |word: &String| match word.strip_prefix("--") {
        Some(flag) => flag.split('=').next().map(String::from),
        None if word.starts_with("-p") || word == "-P" => Some("publish".into()),
        None => word.starts_with("-h").then(|| "hostname".into()),
    };
    words.iter().filter_map(name).filter(move |name| name != "sysctl" || has_network_sysctl)
}
