//! Every key of a service, and of the volumes, networks, secrets and configs that it refers to.

use super::project::{ComposeProject, Layer, Stack};
use crate::baseline::settings::{Statements, Syntax, Word, named};
use crate::baseline::term::Term;
use crate::input::Result;
use crate::input::document::Node;
use crate::platform::container::read::Container;
use crate::platform::container::read::settings::{NAMED, Scope};

/// The keys that take several forms, or that the mounts and the flags state.
const READ_APART: [&str; 14] = [
    "configs",
    "devices",
    "env_file",
    "extends",
    "extra_hosts",
    "image",
    "label_file",
    "network_mode",
    "networks",
    "ports",
    "secrets",
    "security_opt",
    "tmpfs",
    "volumes",
];

const WHOLE: [&str; 3] = ["command", "entrypoint", "healthcheck.test"];

impl Layer {
    /// A value that cannot be expanded is left to Compose to refuse.
    fn term(&self, text: &str, node: &Node) -> Term {
        self.variables.expand(text, &node.into()).unwrap_or_else(|_| Syntax::literal(text, node))
    }

    fn word(&self, node: &Node) -> Word {
        Word::from(&self.term(node.as_text().unwrap_or_default(), node))
    }

    /// Adds the entries of `node` but `others`.
    pub fn state(&self, stated: &mut Statements, key: &str, node: &Node, others: &[&str]) {
        let expand = |text: &str, node: &Node| self.term(text, node);
        let is_note = |key: &str| key.starts_with("x-") && !key.starts_with("x-podman");
        let syntax = Syntax { named: &NAMED, whole: &WHOLE, expand: &expand, is_note };
        stated.walk_but(key, node, others, &syntax);
    }
}

impl Stack<'_> {
    fn statements(&self, others: &[&str]) -> Statements {
        let mut stated = Statements::default();
        self.parts.iter().for_each(|(part, layer)| layer.state(&mut stated, "", part, others));
        stated
    }
}

pub fn scope(project: &ComposeProject) -> Scope {
    let mut scope = Scope::of_file(&project.home);
    let own = project.layers.iter().filter(|layer| layer.home.path == project.home.path);
    let mut names = own.map(|layer| layer.word(&layer.root.get("name")).value().to_string());
    scope.project = names.rfind(|name| !name.is_empty());
    scope
}

pub fn add(service: &Stack<'_>, container: &mut Container) -> Result<()> {
    let mut stated = service.statements(&READ_APART);
    let short = stated.get("build").to_vec();
    stated.retain(|key, _| key != "build");
    short.into_iter().for_each(|context| stated.add("build.context", context));
    stated.respell("build.context", |context| [container.scope.path(context)]);
    for (key, fields) in [("ports", PORT), ("devices", DEVICE)] {
        for (item, layer) in service.items(key)? {
            let word = short_form(&item, layer, fields);
            layer.state(&mut stated, key, &item, fields);
            stated.add(key, word);
        }
    }
    for (hosts, layer) in service.values("extra_hosts") {
        for entry in if hosts.is_map() { hosts.entries()? } else { hosts.one_or_more()? } {
            let name = if hosts.is_map() { format!("{}=", entry.key) } else { String::new() };
            for address in entry.one_or_more()? {
                stated.add("extra_hosts", layer.word(&address).map(|text| name.clone() + text));
            }
        }
    }
    for (joined, layer) in service.values("networks").iter().filter(|(one, _)| one.is_map()) {
        for network in joined.entries()? {
            let mut own = Statements::default();
            layer.state(&mut own, "", &network, &[]);
            stated.graft("networks", own);
        }
    }
    container.stated = stated;
    for key in ["env_file", "label_file"] {
        for (item, layer) in service.items(key)? {
            layer.state(&mut container.stated, key, &item, &["path"]);
            let path = if item.is_map() { item.get("path") } else { item };
            container.add_file(key, &layer.term(path.text()?, &path), &layer.home);
        }
    }
    Ok(())
}

const PORT: &[&str] = &["host_ip", "published", "target", "protocol"];
const DEVICE: &[&str] = &["source", "target", "permissions"];

/// An entry in the long form as one in the short, whose fields colons part, and a slash its protocol.
fn short_form(item: &Node, layer: &Layer, fields: &[&str]) -> Word {
    if !item.is_map() {
        return layer.word(item);
    }
    let (listed, protocol): (Vec<&str>, Vec<_>) =
        fields.iter().partition(|key| **key != "protocol");
    let word = |key: &&str| layer.word(&item.get(key));
    let first = Word::joined(&Vec::from_iter(listed.iter().map(word)), ":");
    let protocol = protocol.iter().map(word).filter(|protocol| !protocol.value().is_empty());
    Word::joined(&Vec::from_iter([first].into_iter().chain(protocol)), "/")
}

/// The engine's name for a volume or network, and the rest of its definition.
pub fn definition(project: &ComposeProject, section: &str, name: &Term) -> (Word, Statements) {
    let (scope, mut stated) =
        (scope(project), project.stack(section, &name.value()).statements(&[]));
    let old_name = stated.take("external.name");
    let is_external = stated.get("external").iter().any(|switch| switch.value() != "false");
    let own_name =
        [stated.take("name"), old_name].iter().find_map(|one| one.get("").first().cloned());
    let by_engine = own_name.or(is_external.then(|| name.into()));
    let name = by_engine.map_or_else(|| scope.by_project(&name.into()), |one| scope.by_engine(one));
    (name, stated)
}

/// `joined` are the networks of the service, or of the one whose network it takes.
pub fn add_networks(
    project: &ComposeProject,
    owner: &Stack<'_>,
    joined: &[Term],
    container: &mut Container,
) -> Result<()> {
    let stated = &mut container.stated;
    container.scope.project.iter().for_each(|name| stated.set("project", name.as_str()));
    let mode = owner.last("network_mode")?.filter(|mode| !mode.written().is_empty());
    mode.iter().for_each(|mode| stated.add("networks", mode));
    for network in joined {
        let (name, defined) = definition(project, "networks", network);
        stated.graft(&named("network", &network.shown()), defined);
        if mode.is_none() {
            stated.add("networks", name);
        }
    }
    Ok(())
}
