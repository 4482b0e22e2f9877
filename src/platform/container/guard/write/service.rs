//! The guard as a Compose service, which takes over the workload's place on its networks.

use serde_json::{Map, Value, json};

use crate::baseline::ComposeService;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::yaml_writer::Node;
use crate::platform::container::guard::Guard;

/// Every guard of a stack runs the same script.
const ANCHOR: &str = "&sandbox-guard";
const ALIAS: &str = "*sandbox-guard";

pub struct GuardService {
    pub name: String,
    /// What the workload's own service needs in order to join it.
    pub workload_keys: Vec<(String, Node)>,
    keys: Vec<(String, Node)>,
}

impl GuardService {
    pub fn entry(self, is_first: bool) -> (String, Node) {
        let entrypoint = if is_first {
            Node::list(["sh", "-c", &Guard::script().replace('$', "$$")].map(Node::text))
                .tagged(ANCHOR)
        } else {
            Node::alias(ALIAS)
        };
        (self.name, Node::map(self.keys.into_iter().chain([("entrypoint".into(), entrypoint)])))
    }
}

/// `folder` is the bundle's, as the Compose project sees it.
pub fn service(
    subject: &Subject<'_>,
    workload: &str,
    folder: &str,
    limits: &mut Limits,
) -> GuardService {
    let unknown = ComposeService {
        guard_name: format!("{workload}-guard"),
        aliases: vec![workload.into()],
        ..ComposeService::default()
    };
    let stated = subject.profile.proposal.baseline.deployment.compose();
    let today = stated.unwrap_or(&unknown);
    let name = today.guard_name.clone();
    if stated.is_none() {
        limits.add(format!(
            "Move the service's ports, networks, hostname and DNS settings to \
            {name}, which owns its network."
        ));
    }
    limits.add(format!(
        "{workload} has no network while {name} is down. `docker compose restart {name}` restarts both; after any \
         other restart of {name}, restart {workload} too."
    ));
    let arguments = super::arguments(subject, limits).into_iter();
    let command = Node::list(arguments.map(|(word, reason)| Node::text(word).because_of(reason)));
    let mut keys = vec![("command".to_string(), command)];
    if today.has_guard {
        return GuardService { name, workload_keys: Vec::new(), keys };
    }

    let mut workload_keys: Vec<_> = Vec::new();
    let mut settings = locked_down(subject, folder);
    settings.extend(today.lifecycle_keys.clone());
    for (key, value) in &today.network_keys {
        let (moved, kept) = split(key, value);
        settings.extend(moved.map(|value| (key.clone(), value)));
        if key != "network_mode" {
            workload_keys.push((key.clone(), kept));
        }
    }
    if !settings.contains_key("network_mode") {
        add_aliases(settings.entry("networks").or_insert(json!({"default": {}})), &today.aliases);
    }
    keys.extend(settings.into_iter().map(|(key, value)| (key, value.into())));
    workload_keys.push(("network_mode".into(), Node::text(format!("service:{name}"))));
    let wait = json!({&name: {"condition": "service_healthy", "restart": true}});
    workload_keys.push(("depends_on".into(), wait.into()));
    GuardService { name, workload_keys, keys }
}

fn locked_down(subject: &Subject<'_>, folder: &str) -> Map<String, Value> {
    let context = format!("{}/{}", folder.replace('$', "$$"), super::FOLDER);
    let settings = [
        ("image", json!(super::image(subject))),
        // Build on top of a prebuilt image, if one is named, so that `up --build` does not
        // replace it with another.
        (
            "build",
            json!({"context": context, "args": {"BASE": "${SANDBOX_GUARD_IMAGE:-debian:trixie-slim}"}}),
        ),
        ("user", json!("0")),
        ("cap_drop", json!(["ALL"])),
        ("cap_add", json!(["NET_ADMIN"])),
        ("security_opt", json!(["no-new-privileges:true"])),
        ("read_only", json!(true)),
        ("pids_limit", json!(128)),
        ("mem_limit", json!("128m")),
        ("environment", json!({"SANDBOX_GUARD_SECONDS": "${SANDBOX_GUARD_SECONDS:-}"})),
        (
            "healthcheck",
            json!({"test": ["CMD", "nft", "list chain inet sandbox_guard ready"], "interval": "2s", "retries": 30}),
        ),
    ];
    settings.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// Splits a network key into the value that moves to the guard and the override for the workload's service.
fn split(key: &str, value: &Value) -> (Option<Value>, Node) {
    match value {
        Value::Array(settings) if key == "sysctls" => {
            let is_of_the_network =
                |setting: &Value| setting.as_str().is_some_and(|text| text.starts_with("net."));
            let (moved, kept): (Vec<_>, Vec<_>) =
                settings.iter().cloned().partition(is_of_the_network);
            ((!moved.is_empty()).then(|| moved.into()), Node::from(json!(kept)).tagged("!override"))
        }
        Value::String(_) => (Some(value.clone()), Node::from(Value::Null).tagged("!reset")),
        _ => (Some(value.clone()), Node::list([]).tagged("!reset")),
    }
}

/// Others look the workload up by these names, and have to find the guard.
fn add_aliases(networks: &mut Value, names: &[String]) {
    for network in networks.as_object_mut().into_iter().flat_map(Map::values_mut) {
        let mut aliases = network["aliases"].as_array().cloned().unwrap_or_default();
        for name in names.iter().map(|name| json!(name)) {
            aliases.extend((!aliases.contains(&name)).then_some(name));
        }
        network["aliases"] = aliases.into();
    }
}
