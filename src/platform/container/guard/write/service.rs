//! The guard and its holder as Compose services. The holder takes the workload's place on its networks.

use serde_json::{Map, Value, json};

use super::{FOLDER, discovery};
use crate::baseline::{ComposeService, GuardNames};
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::yaml_writer::{Node, comment};
use crate::input::sha256;
use crate::platform::container::guard::{
    self, HEALTH_CHECK, IMAGE_VARIABLE, PROGRAM, RUN_VARIABLE, SCRIPT_VARIABLE, USER,
};

const SERVICES_FILE: &str = "services.yaml";
const SCRIPT_FILE: &str = "guard.env";

pub struct Guarded {
    /// The holder and the guard.
    pub services: [(String, Node); 2],
    /// What the workload's own service needs in order to join them.
    pub workload_keys: Vec<(String, Node)>,
    pub depends_on: Map<String, Value>,
    pub label: Option<String>,
}

/// What every guard of a stack shares. Compose reads a file of variables itself, so the script reaches
/// a remote engine too, and a change to it makes new containers.
pub fn compose_files() -> Vec<(String, String)> {
    let health_check: Vec<_> = ["CMD"].into_iter().chain(HEALTH_CHECK.split(' ')).collect();
    let services = json!({"services": {
        "net-ready": {
            "entrypoint": ["sh", "-c", RUN_VARIABLE.replace('$', "$$")],
            "env_file": [SCRIPT_FILE],
            "environment": {"SANDBOX_GUARD_SECONDS": "${SANDBOX_GUARD_SECONDS:-}"},
            "user": USER,
            "cap_drop": ["ALL"],
            "cap_add": ["NET_ADMIN"],
            "security_opt": ["no-new-privileges:true"],
            "read_only": true,
            "pids_limit": 256,
            "mem_limit": "128m",
            "healthcheck": {"test": ["NONE"]},
        },
        "net": {"extends": "net-ready", "build": {"context": "."}, "pull_policy": "never"},
        "guard": {
            "extends": "net-ready",
            "pull_policy": "never",
            "healthcheck": {"test": health_check, "interval": "2s", "start_period": "60s"},
        },
    }});
    let about = format!(
        "What {} extends. Only `net` builds an image, so one that {IMAGE_VARIABLE} names is never replaced.",
        crate::export::Format::COMPOSE.file_name
    );
    let own = [
        (SERVICES_FILE, comment(&about, "") + &Node::from(services).document()),
        (SCRIPT_FILE, format!("{SCRIPT_VARIABLE}='\n{}\n'\n", guard::script())),
    ];
    let own = own.into_iter().map(|(name, text)| (format!("{FOLDER}/{name}"), text));
    own.chain([super::dockerfile()]).chain(super::rejoin_files()).collect()
}

/// For the replica with this number, from 1. `folder` is the bundle's, as the Compose project sees it.
pub fn services(
    subject: &Subject<'_>,
    today: &ComposeService,
    (number, names): (usize, &GuardNames),
    folder: &str,
    limits: &mut Limits,
) -> Guarded {
    let (proposal, GuardNames { workload, net, guard }) = (subject.profile.proposal, names);
    let arguments = super::arguments(subject, limits);
    let words: Vec<_> = arguments.iter().map(|(word, _)| word.as_str()).collect();
    let common = |base: &str, role: &str| {
        let file = format!("{}/{FOLDER}/{SERVICES_FILE}", folder.replace('$', "$$"));
        let mut labels = json!({"sandbox-harden.role": role});
        if !today.traefik_labels.is_empty() {
            labels["traefik.enable"] = "false".into();
        }
        let settings = [
            ("extends", json!({"file": file, "service": base})),
            ("image", super::image(workload).into()),
            ("labels", labels),
        ];
        let settings = settings.map(|(key, value)| (key.to_string(), value));
        Map::from_iter(settings.into_iter().chain(today.lifecycle_keys.clone()))
    };

    let mut holder = common(&format!("net${{{IMAGE_VARIABLE}:+-ready}}"), "net");
    // A changed list makes a new network, so that no connection outlasts its grant.
    holder["labels"]["sandbox-harden.egress"] = sha256(words.join(" "))[..16].into();
    holder.insert("command".into(), json!([PROGRAM, "hold"]));
    let mut workload_keys = Vec::new();
    if !today.has_guard {
        for (key, value) in &today.network_keys {
            let (moved, kept) = split(key, value);
            holder.extend(moved.map(|value| (key.clone(), value)));
            workload_keys.extend((key != "network_mode").then(|| (key.clone(), kept)));
        }
        if !holder.contains_key("network_mode") {
            let own = format!("${{COMPOSE_PROJECT_NAME}}-{}-{number}", today.names.workload);
            let own = (proposal.takes_inbound && !today.has_container_name).then_some(own);
            let aliases: Vec<_> = today.aliases.iter().cloned().chain(own).collect();
            add_aliases(holder.entry("networks").or_insert(json!({"default": {}})), &aliases);
        }
        discovery::add_to_holder(today, proposal, &mut holder);
    }
    let joined = format!("service:{net}");
    let after = |service: &str, condition| {
        (service.to_string(), json!({"condition": condition, "restart": true}))
    };
    let mut own = common("guard", "guard");
    own.insert("network_mode".into(), joined.as_str().into());
    own.insert("depends_on".into(), Map::from_iter([after(net, "service_started")]).into());
    let command = arguments.into_iter().map(|(word, reason)| Node::text(word).because_of(reason));
    let own = own.into_iter().map(|(key, value)| (key, value.into()));
    let own = Node::map(own.chain([("command".into(), Node::list(command))]));

    workload_keys.push(("network_mode".into(), Node::text(joined)));
    Guarded {
        services: [(net.clone(), Value::from(holder).into()), (guard.clone(), own)],
        workload_keys,
        depends_on: Map::from_iter([
            after(net, "service_started"),
            after(guard, "service_healthy"),
        ]),
        label: discovery::label_of_the_port(today, proposal),
    }
}

/// Splits a network key into the value that moves to the holder and the override for the workload's service.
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

/// Others look the workload up by these names, and have to find the holder.
fn add_aliases(networks: &mut Value, names: &[String]) {
    for network in networks.as_object_mut().into_iter().flat_map(Map::values_mut) {
        let mut aliases = network["aliases"].as_array().cloned().unwrap_or_default();
        for name in names.iter().map(|name| json!(name)) {
            aliases.extend((!aliases.contains(&name)).then_some(name));
        }
        network["aliases"] = aliases.into();
    }
}
