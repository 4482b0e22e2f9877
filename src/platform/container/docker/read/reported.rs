//! The settings in an engine's report, and which of them the deployment gave.
//!
//! A report mixes what was asked for with what the image and the engine add. With the image's own report
//! beside it, the image's part is known exactly.

use std::collections::HashMap;
use std::path::Path;

use crate::baseline::MountKind;
use crate::baseline::loader::file_name;
use crate::baseline::settings::{Giver, Statements, Syntax, Word, named};
use crate::baseline::term::Term;
use crate::catalog::Engine;
use crate::input::document::Node;
use crate::platform::container::read::settings::{NAMED, SOME_CONTAINER, Scope, TABLE};
use crate::platform::container::read::{Container, Flag};

/// What an image gives where the deployment does not.
const OF_AN_IMAGE: [&str; 8] = [
    "command",
    "entrypoint",
    "environment",
    "expose",
    "healthcheck",
    "labels",
    "user",
    "working_dir",
];

/// What a report has whether or not the deployment asked for it, or what its mounts show in full.
const OF_AN_ENGINE: [&str; 3] = ["cgroup", "pod", "volumes_from"];
const OF_PODMAN: [&str; 2] = ["annotations", "cgroup_parent"];

/// The fields that the mounts, the networks, the flags or the image's name hold, and Podman's own books.
const READ_ELSEWHERE: [&str; 28] = [
    "ArgsEscaped",
    "Binds",
    "CgroupManager",
    "CreateCommand",
    "DeviceRequests",
    "Devices",
    "ExposedPorts",
    "HealthLogDestination",
    "Healthcheck",
    "HealthcheckMaxLogCount",
    "HealthcheckMaxLogSize",
    "HealthcheckOnFailureAction",
    "Image",
    "Links",
    "MaskedPaths",
    "Mounts",
    "NetworkMode",
    "Passwd",
    "PortBindings",
    "ReadonlyPaths",
    "SecurityOpt",
    "StartupHealthCheck",
    "Tmpfs",
    "Volumes",
    "sdNotifyMode",
    "sdNotifySocket",
    "Shell",
    "OnBuild",
];

const SYNTAX: Syntax<'static> = Syntax { named: &NAMED, ..Syntax::PLAIN };

pub struct Report<'a> {
    /// Each container by its id, as Compose and `run` would name it to another.
    names: HashMap<String, Vec<String>>,
    images: HashMap<String, &'a Node>,
    volumes: HashMap<String, &'a Node>,
}

fn text(node: &Node) -> String {
    node.as_text().unwrap_or_default().into()
}

fn label(root: &Node, name: &str) -> String {
    text(&root.at("Config.Labels").get(&format!("com.docker.compose.{name}")))
}

fn image_id(id: &Node) -> String {
    text(id).trim_start_matches("sha256:").into()
}

impl<'a> Report<'a> {
    pub fn new(containers: impl Iterator<Item = &'a Node>, resources: &'a [Node]) -> Self {
        let names = containers.map(|root| {
            let name = text(&root.get("Name"));
            let names = vec![
                format!("container:{}", name.trim_start_matches('/')),
                format!("service:{}", label(root, "service")),
            ];
            (format!("container:{}", text(&root.get("Id"))), names)
        });
        let (volumes, images): (Vec<_>, Vec<_>) =
            resources.iter().partition(|one| one.has("Mountpoint"));
        Self {
            names: names.collect(),
            images: images.into_iter().map(|image| (image_id(&image.get("Id")), image)).collect(),
            volumes: volumes
                .into_iter()
                .map(|volume| (text(&volume.get("Name")), volume))
                .collect(),
        }
    }

    pub fn state(&self, root: &Node, container: &mut Container) {
        container.is_reported = true;
        container.scope = Scope::of_folder(Path::new(&label(root, "project.working_dir")));
        container.scope.project = Some(label(root, "project")).filter(|name| !name.is_empty());
        self.define_volumes(container);
        let mut stated = fields(root);
        add_network(root, &mut stated);
        for device in root.at("HostConfig.Devices").items().unwrap_or_default() {
            let parts = ["PathOnHost", "PathInContainer", "CgroupPermissions"];
            stated.add("devices", parts.map(|key| text(&device.get(key))).join(":").as_str());
        }
        // Podman reports these only in the command that made the container.
        let command = root.at("Config.CreateCommand").texts().unwrap_or_default();
        for pair in command.windows(2) {
            let sysctl =
                pair[1].strip_prefix("--sysctl=").or((pair[0] == "--sysctl").then_some(&pair[1]));
            sysctl
                .into_iter()
                .for_each(|one| stated.set_pair("sysctls", &Syntax::literal(one, root)));
        }
        let id = text(&root.get("Id"));
        stated.retain(|key, word| key != "hostname" || !id.starts_with(word.value()));
        // A container has the host name of whatever network it shares.
        let mode = text(&root.at("HostConfig.NetworkMode"));
        let is_named_by_another = mode == "host"
            || mode.starts_with("container:")
            || text(&root.at("HostConfig.UTSMode")) == "host";
        let of_podman = OF_PODMAN.into_iter().filter(|_| container.engine == Engine::Podman);
        for key in OF_AN_ENGINE
            .into_iter()
            .chain(of_podman)
            .chain(is_named_by_another.then_some("hostname"))
        {
            stated.attribute(key, Giver::Other);
        }
        stated.respell("ipc", |mode| match mode.value() {
            "shareable" => [mode.given_by(Giver::Other)],
            _ => [mode],
        });
        let joined = container.all(Flag::Network).filter(|mode| mode.value().contains(':'));
        joined.for_each(|mode| stated.add("networks", mode));
        for key in ["ipc", "pid", "uts", "networks"] {
            stated.respell(key, |mode| [self.by_name(mode)]);
            if container.last(Flag::Pod).is_some() {
                stated.attribute(key, Giver::Unsure);
            }
        }
        container.stated = self.without_the_images(root, container.engine, stated);
    }

    fn define_volumes(&self, container: &mut Container) {
        for mount in container.mounts.iter_mut().filter(|mount| mount.kind == MountKind::Volume) {
            let name = mount.source.as_ref().map(Term::value).unwrap_or_default();
            let Some(options) = self.volumes.get(&name).map(|volume| volume.get("Options")) else {
                continue;
            };
            mount.stated.walk(
                "driver_opts",
                &Node { key: "driver_opts".into(), ..options.clone() },
                &SYNTAX,
            );
            let [flags, device] = ["o", "device"].map(|key| Term::of(&options.get(key)).ok());
            mount.set_driver_options(flags.as_ref(), device.as_ref());
        }
    }

    fn by_name(&self, mode: Word) -> Word {
        match self.names.get(mode.value()).map(Vec::as_slice) {
            Some([name, service]) => Word::from(name.as_str()).also(|_| Some(service.clone())),
            _ if mode.value().starts_with("container:") => SOME_CONTAINER.into(),
            _ => mode,
        }
    }

    fn without_the_images(&self, root: &Node, engine: Engine, stated: Statements) -> Statements {
        let is_of_an_image =
            |key: &str| OF_AN_IMAGE.contains(&key.split(['.', '[']).next().unwrap_or(key));
        if let Some(image) = self.images.get(&image_id(&root.get("Image"))) {
            let own = fields(image);
            let values =
                |of: &Statements, key: &str| Word::joined(of.get(key), " ").value().to_string();
            return stated.clone().map(|key, word| {
                let is_same = values(&own, key) == values(&stated, key);
                let is_default = own.get(key).is_empty() && is_an_engines_default(key, &word);
                let is_listed =
                    key == "expose" && own.get(key).iter().any(|port| port.accepts(&word));
                match is_of_an_image(key) && (is_same || is_default || is_listed) {
                    true => word.given_by(Giver::Other),
                    false => word,
                }
            });
        }
        // Docker lists the deployment's variables first, and nearly every image starts with PATH.
        let variables = root.at("Config.Env").texts().unwrap_or_default();
        let names = variables.iter().filter_map(|entry| entry.split('=').next());
        let first = names.take_while(|name| *name != "PATH" && engine == Engine::Docker);
        let given: Vec<_> = first
            .chain(["LD_PRELOAD", "LD_AUDIT"])
            .map(|name| named("environment", name))
            .collect();
        stated.map(|key, word| match is_of_an_image(key) && !given.iter().any(|one| one == key) {
            true if is_an_engines_default(key, &word) => word.given_by(Giver::Other),
            true => word.given_by(Giver::Unsure),
            false => word,
        })
    }
}

/// An engine gives these to an image that has none.
fn is_an_engines_default(key: &str, word: &Word) -> bool {
    (key, word.value()) == ("working_dir", "/")
        || key == "environment[PATH]"
            && word.value() == "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
}

fn snake_case(field: &str) -> String {
    let mut name = String::new();
    let mut was_small = false;
    for letter in field.replace("UTSMode", "UtsMode").chars() {
        name.extend((was_small && letter.is_uppercase()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
        was_small = letter.is_lowercase();
    }
    name
}

/// Of a container or an image. An engine prints every field that it knows, and most as zero.
fn fields(root: &Node) -> Statements {
    let mut stated = Statements::default();
    let sections = ["Config", "HostConfig"].map(|key| root.get(key).entries().unwrap_or_default());
    for field in sections.iter().flatten().filter(|field| !READ_ELSEWHERE.contains(&&*field.key)) {
        let name = snake_case(&field.key);
        let key = TABLE.spelling(&name);
        let mut own = Statements::default();
        own.walk(key, &Node { key: key.into(), ..field.clone() }, &SYNTAX);
        let is_a_number = field.as_text().is_some() && key != "user";
        own.retain(|name, word| match word.value() {
            "" => name.ends_with(']'),
            "0" | "false" => !is_a_number,
            _ => true,
        });
        // A field of a later engine may as well be its default.
        let giver = if TABLE.knows(key) { Giver::Deployment } else { Giver::Unsure };
        stated.overlay(own.map(|_, word| word.given_by(giver)));
    }
    for (key, path) in [
        ("healthcheck.test", "Config.Healthcheck.Test"),
        ("healthcheck.test", "Healthcheck.Test"),
        ("startup_healthcheck.test", "Config.StartupHealthCheck.Test"),
    ] {
        root.at(path)
            .texts()
            .unwrap_or_default()
            .iter()
            .for_each(|word| stated.add(key, word.as_str()));
    }
    for port in root.at("Config.ExposedPorts").entries().unwrap_or_default() {
        stated.add("expose", &*port.key);
    }
    stated
}

fn add_network(root: &Node, stated: &mut Statements) {
    for port in root.at("HostConfig.PortBindings").entries().unwrap_or_default() {
        for binding in port.items().unwrap_or_default() {
            let [address, published] = ["HostIp", "HostPort"].map(|key| text(&binding.get(key)));
            stated.add("ports", format!("{address}:{published}:{}", port.key).as_str());
        }
        // An engine exposes whatever it publishes.
        stated.retain(|key, word| key != "expose" || word.value() != &*port.key);
    }
    let (id, name) = (text(&root.get("Id")), text(&root.get("Name")));
    let own = [
        name.trim_start_matches('/').into(),
        label(root, "service"),
        text(&root.at("Config.Hostname")),
    ];
    let networks = root.at("NetworkSettings.Networks").entries().unwrap_or_default();
    let links =
        networks.iter().map(|network| network.get("Links")).chain([root.at("HostConfig.Links")]);
    for link in links.flat_map(|links| links.texts().unwrap_or_default()) {
        let (linked, alias) = link.split_once(':').unwrap_or_default();
        // Compose links a container under each of its own names too.
        if !linked.contains(file_name(alias)) {
            stated.add("links", format!("{linked}:{}", file_name(alias)).as_str());
        }
    }
    // Podman repeats the networks of a container in each that joins it.
    let is_a_joiner = text(&root.at("HostConfig.NetworkMode")).starts_with("container:");
    for network in networks.into_iter().filter(|_| !is_a_joiner) {
        for alias in network.get("Aliases").texts().unwrap_or_default() {
            if !own.contains(&alias) && !id.starts_with(&alias) {
                stated.add("networks.aliases", alias.as_str());
            }
        }
        for (key, path) in [
            ("networks.ipv4_address", "IPAMConfig.IPv4Address"),
            ("networks.ipv6_address", "IPAMConfig.IPv6Address"),
        ] {
            stated.add(key, text(&network.at(path)).as_str());
        }
    }
}
