//! Sets each setting that a platform has after an approval. Only those of its table of harmless ones pass.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::docker::stdout_of;
use crate::shared;
use crate::support::{Scratch, project};

const REQUEST: &str = "app.yaml";
/// A key that no platform has yet.
const NEXT_YEARS: &str = "sharesWithNeighbours";

/// An approval of the first of `files`, and the table that says what may change.
struct Approved {
    scratch: Scratch,
    harmless: Vec<Vec<String>>,
    tried: usize,
    wrong: Vec<String>,
}

impl Approved {
    fn new(files: &[(&str, String)], tables: &[&str]) -> Self {
        let scratch = Scratch::new();
        for (name, text) in files {
            scratch.write(name, text);
        }
        let trace = "1 execve(\"/app\", [\"app\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n\
            1 exit_group(0) = ?\n1 +++ exited with 0 +++\n";
        let request = format!(
            "workload: a/b@1\nevidence: t\nruntime: {{user: 0}}\nbaseline: {{files: [{}], name: app}}\n",
            files[0].0
        );
        scratch.write("t", trace).write(REQUEST, request).approve(REQUEST);
        scratch.run(&["check", REQUEST]).exits(0);
        let harmless = tables.iter().flat_map(|table| harmless_keys(table)).collect();
        Self { scratch, harmless, tried: 0, wrong: Vec::new() }
    }

    fn try_setting(&mut self, path: &[String], file: &str, text: &str) {
        let before = self.scratch.read(file);
        let run = self.scratch.write(file, text).run(&["check", REQUEST]);
        self.scratch.write(file, before);
        let is_listed = |key: &Vec<String>| path.windows(key.len()).any(|part| part == key);
        let is_reopened = run.code == 1 && run.stdout.contains("signoff:profile is stale");
        self.tried += 1;
        let is_harmless = run.code == 0 && self.harmless.iter().any(is_listed);
        if !is_reopened && !is_harmless {
            let said =
                run.stderr.lines().find(|line| line.starts_with("error")).unwrap_or("passed");
            self.wrong.push(format!("{}: {said}", path.join(".")));
        }
    }

    fn finish(self, least: usize) {
        println!("{} settings", self.tried);
        assert_eq!(self.wrong, [""; 0]);
        assert!(self.tried >= least, "only {} were tried", self.tried);
    }
}

/// The keys that are harmless whatever their value, in each spelling, as the names that a file has.
fn harmless_keys(table: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(project(&format!("src/platform/{table}/settings.tsv"))).unwrap();
    let rows = || text.lines().map(|line| Vec::from_iter(line.split('\t')));
    let mut keys = BTreeSet::new();
    for row in rows().filter(|row| row[0] == "harmless") {
        assert!(row.get(2).is_some_and(|reason| reason.ends_with('.')), "{row:?} has no reason");
        keys.extend(row[1].split(' ').filter(|key| !key.contains('=')));
    }
    let spellings = rows().filter(|row| row[0] == "same").flat_map(|row| row[1].split(' '));
    let spellings = spellings.filter_map(|pair| pair.split_once('='));
    let others: Vec<_> =
        spellings.filter(|(_, key)| keys.contains(key)).map(|(other, _)| other).collect();
    let names = |key: &str| {
        let starts = ["mounts[*].", "pod.", "probes.", "spec."];
        let key = starts.iter().find_map(|start| key.strip_prefix(start)).unwrap_or(key);
        key.split('.').map(String::from).collect()
    };
    keys.into_iter().chain(others).map(names).collect()
}

/// Each value that a schema has a place for, with the way to it. `[]` stands for the first of a list.
fn leaves(schema: &Value, root: &Value, path: &[String], found: &mut Vec<(Vec<String>, Value)>) {
    if let Some(target) = schema["$ref"].as_str() {
        return leaves(
            root.pointer(&target[target.find('#').unwrap() + 1..]).unwrap(),
            root,
            path,
            found,
        );
    }
    let mut under =
        |name: &str, inner: &Value| leaves(inner, root, &[path, &[name.into()]].concat(), found);
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.for_each(|(name, inner)| under(name, inner));
    let named = schema["patternProperties"].as_object().into_iter().flatten();
    let named = named.filter(|(pattern, _)| !pattern.starts_with("^x-")).map(|(_, inner)| inner);
    for inner in named.chain([&schema["additionalProperties"]]).filter(|inner| inner.is_object()) {
        under("own", inner);
    }
    if schema["items"].is_object() {
        under("[]", &schema["items"]);
    }
    let forms = ["oneOf", "anyOf", "allOf"].map(|key| schema[key].as_array().into_iter().flatten());
    forms.into_iter().flatten().for_each(|form| leaves(form, root, path, found));
    let is = |kind: &str| {
        schema["type"] == kind
            || schema["type"].as_array().is_some_and(|all| all.contains(&json!(kind)))
    };
    let value = match schema["enum"].as_array() {
        Some(values) => values.last().cloned(),
        None if is("boolean") => Some(json!(true)),
        None if is("integer") || is("number") => Some(json!(7)),
        None => is("string").then(|| json!("/other")),
    };
    found.extend(value.map(|value| (path.to_vec(), value)));
}

fn with(document: &Value, path: &[String], value: Value) -> Value {
    let Some((name, rest)) = path.split_first() else { return value };
    match name.as_str() {
        "[]" => json!([with(document.get(0).unwrap_or(&Value::Null), rest, value)]),
        name => {
            let mut map = document.as_object().cloned().unwrap_or_default();
            map.insert(name.into(), with(map.get(name).unwrap_or(&Value::Null), rest, value));
            map.into()
        }
    }
}

/// `values` replace the made-up one where a path ends so: one that is valid, and that is no default.
/// A mapping among them sets its keys beside each other.
fn walk(approved: &mut Approved, file: &str, starts: &[(&str, &Value, &Value)], values: &Value) {
    let document: Value = serde_json::from_str(&approved.scratch.read(file)).unwrap();
    for (start, schema, root) in starts {
        let start = Vec::from_iter(start.split('.').map(String::from));
        let mut found = vec![([&start[..], &[NEXT_YEARS.into()]].concat(), json!(true))];
        leaves(schema, root, &start, &mut found);
        for (path, made_up) in found {
            let joined = path.join(".");
            let given = values
                .as_object()
                .unwrap()
                .iter()
                .find(|(end, _)| joined.ends_with(&format!(".{end}")));
            let edited = match given.map_or(made_up, |(_, value)| value.clone()) {
                Value::Object(keys) => {
                    keys.into_iter().fold(document.clone(), |done, (key, value)| {
                        with(&done, &[&path[..path.len() - 1], &[key]].concat(), value)
                    })
                }
                value => with(&document, &path, value),
            };
            let names: Vec<_> = path.into_iter().filter(|name| name != "[]").collect();
            approved.try_setting(&names, file, &edited.to_string());
        }
    }
}

fn reference(name: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(shared(&format!("reference/{name}"))).unwrap())
        .unwrap()
}

#[test]
fn compose() {
    let app = json!({
        "image": "app", "networks": {"own": {}}, "ports": [{"target": 80}], "env_file": [{"path": "app.env"}],
        "volumes": [{"type": "volume", "source": "own", "target": "/data"}], "devices": [{"source": "/dev/fuse"}],
        "secrets": [{"source": "own"}], "configs": [{"source": "own"}],
        "post_start": [{"command": "true"}], "pre_stop": [{"command": "true"}],
    });
    let (empty, file) = (json!({"own": {}}), json!({"own": {"file": "./own"}}));
    let stack = json!({
        "services": {"app": app, "base": {"image": "app", "pid": "host", "volumes": ["/srv:/srv"]}},
        "networks": empty, "volumes": empty, "secrets": file, "configs": file,
    });
    let files = ["compose.yaml", "base.yaml"].map(|name| (name, stack.to_string()));
    let mut approved = Approved::new(&files, &["container/read"]);
    let root = reference("compose/compose-spec.json");
    let definitions = if root["$defs"].is_object() { &root["$defs"] } else { &root["definitions"] };
    let kinds = ["service", "volume", "network", "secret", "config"];
    let places =
        kinds.map(|kind| format!("{kind}s.{}", if kind == "service" { "app" } else { "own" }));
    let starts = Vec::from_iter(
        places.iter().zip(kinds).map(|(place, kind)| (place.as_str(), &definitions[kind], &root)),
    );
    let values = json!({
        "cap_add.[]": "NET_ADMIN", "cap_drop.[]": "CHOWN", "security_opt.[]": "apparmor=other", "cgroup": "host",
        "environment.[]": "LD_PRELOAD=/other", "environment.own": {"LD_PRELOAD": "/other"}, "env_file.[].required": false,
        "extends": "base", "extends.service": "base", "extends.file": {"file": "base.yaml", "service": "base"},
        "network_mode": {"network_mode": "host", "networks": null},
    });
    walk(&mut approved, "compose.yaml", &starts, &values);
    approved.finish(300);
}

#[test]
fn a_pod() {
    let container = |name| {
        json!({
            "name": name, "image": "app", "env": [{"name": "LD_PRELOAD", "value": "/own"}],
            "volumeMounts": [{"name": "own", "mountPath": "/data"}],
        })
    };
    let spec = json!({
        "containers": [container("app")], "initContainers": [container("first")],
        "ephemeralContainers": [container("debug")], "volumes": [{"name": "own"}],
    });
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec});
    let mut approved = Approved::new(&[("pod.json", pod.to_string())], &["kubernetes/read"]);
    let root = reference("kubernetes/_definitions.json");
    let values = json!({
        "capabilities.add.[]": "NET_ADMIN", "capabilities.drop.[]": "CHOWN", "allowPrivilegeEscalation": false,
        "seccompProfile.type": "RuntimeDefault", "hostUsers": false, "enableServiceLinks": false,
        "seccompProfile.localhostProfile": {"type": "Localhost", "localhostProfile": "other.json"},
    });
    walk(
        &mut approved,
        "pod.json",
        &[("spec", &root["$defs"]["io.k8s.api.core.v1.PodSpec"], &root)],
        &values,
    );
    approved.finish(800);
}

/// Each section of a service, with its keys.
fn settings_of_systemd() -> Vec<(String, String)> {
    let mut systemd = Command::new("/usr/lib/systemd/systemd");
    let listed = stdout_of(systemd.arg("--dump-configuration-items").output().unwrap());
    let (mut section, mut settings) = ("", Vec::new());
    for line in listed.lines() {
        match line.split_once('=') {
            Some((key, _)) if ["[Unit]", "[Service]", "[Install]"].contains(&section) => {
                settings.push((section.to_string(), key.to_string()))
            }
            None => section = line,
            _ => {}
        }
    }
    settings.push(("[Service]".into(), NEXT_YEARS.into()));
    settings
}

fn try_systemds(approved: &mut Approved, file: &str) {
    for (section, key) in settings_of_systemd() {
        let value = if key == "Environment" { "LD_PRELOAD=/other" } else { "/other" };
        let text = format!("{}\n{section}\n{key}={value}\n", approved.scratch.read(file));
        approved.try_setting(&[key], file, &text);
    }
}

#[test]
fn a_unit() {
    let files = [("app.service", "[Service]\nExecStart=/app\n".to_string())];
    let mut approved = Approved::new(&files, &["systemd/read"]);
    try_systemds(&mut approved, "app.service");
    approved.finish(300);
}

/// The keys of Podman 5.7's generator, with a value where a path will not do.
const QUADLET: [(&str, &str); 4] = [
    (
        "app.container",
        "AddCapability=NET_ADMIN AddDevice AddHost Annotation AppArmor AutoUpdate CgroupsMode ContainerName \
         ContainersConfModule DNS DNSOption DNSSearch DropCapability=CHOWN Entrypoint Environment=LD_PRELOAD=/other \
         EnvironmentFile EnvironmentHost Exec ExposeHostPort GIDMap GlobalArgs Group GroupAdd HealthCmd HealthInterval \
         HealthLogDestination HealthMaxLogCount HealthMaxLogSize HealthOnFailure HealthRetries HealthStartPeriod \
         HealthStartupCmd HealthStartupInterval HealthStartupRetries HealthStartupSuccess HealthStartupTimeout \
         HealthTimeout HostName HttpProxy IP IP6 Image Label LogDriver LogOpt Mask Memory Mount=type=tmpfs,target=/other \
         Network NetworkAlias NoNewPrivileges=true Notify PidsLimit Pod PodmanArgs=--umask=0 PublishPort Pull \
         ReadOnly=true ReadOnlyTmpfs=false ReloadCmd ReloadSignal RemapGid RemapUid RemapUidSize RemapUsers Retry RetryDelay \
         Rootfs RunInit=true SeccompProfile=unconfined Secret SecurityLabelDisable=true SecurityLabelFileType SecurityLabelLevel \
         SecurityLabelNested SecurityLabelType ServiceName ShmSize StartWithPod StopSignal StopTimeout SubGIDMap \
         SubUIDMap Sysctl Timezone Tmpfs UIDMap Ulimit Unmask User UserNS VolatileTmp=true Volume WorkingDir",
    ),
    (
        "own.volume",
        "ContainersConfModule Copy Device Driver GID GlobalArgs Group Image Label Options PodmanArgs ServiceName Type \
         UID User VolumeName=other",
    ),
    (
        "own.network",
        "ContainersConfModule DNS DisableDNS Driver Gateway GlobalArgs IPAMDriver IPRange IPv6 InterfaceName Internal \
         Label NetworkDeleteOnStop NetworkName Options PodmanArgs ServiceName Subnet",
    ),
    (
        "own.pod",
        "AddHost ContainersConfModule DNS DNSOption DNSSearch ExitPolicy GIDMap GlobalArgs HostName IP IP6 Label \
         Network NetworkAlias PodName PodmanArgs=--share=net PublishPort RemapGid RemapUid RemapUidSize RemapUsers ServiceName \
         ShmSize StopTimeout SubGIDMap SubUIDMap UIDMap UserNS Volume",
    ),
];

#[test]
fn quadlet() {
    let container =
        "[Container]\nImage=app\nVolume=own.volume:/data\nNetwork=own.network\nPod=own.pod\n";
    let texts = [container, "[Volume]\n", "[Network]\n", "[Pod]\n"];
    let files =
        Vec::from_iter(QUADLET.iter().zip(texts).map(|((file, _), text)| (*file, text.into())));
    let mut approved = Approved::new(&files, &["container/read", "systemd/read"]);
    for ((file, keys), text) in QUADLET.into_iter().zip(texts) {
        for entry in keys.split(' ').chain([NEXT_YEARS]) {
            let (key, value) = entry.split_once('=').unwrap_or((entry, "/other"));
            approved.try_setting(&[key.into()], file, &format!("{text}{key}={value}\n"));
        }
    }
    try_systemds(&mut approved, "app.container");
    approved.finish(450);
}
