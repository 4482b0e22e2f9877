//! A stack of any size for each platform. Every workload was recorded as the nginx sample.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;

/// Writes files for so many workloads, and gives them as a command's arguments.
type Writer = fn(&Path, usize) -> Result<String>;

pub struct Stack {
    pub name: &'static str,
    baseline: Writer,
    /// What runs once the bundle in `hardened` is applied.
    pub deploy: Writer,
}

pub const STACKS: [Stack; 3] = [
    Stack {
        name: "compose",
        baseline: compose_file,
        deploy: |_, _| Ok("compose.yaml hardened/compose.hardened.yaml".into()),
    },
    Stack { name: "kubernetes", baseline: manifests, deploy: cluster },
    Stack { name: "systemd", baseline: units, deploy: hardened_units },
];

const COLLECTED: &str = "sandbox-harden collected 1\nscript recorder/collect\nreplica one\n\
    watched filesystem\nadded /var/log/nginx/access.log.1\nend\n";

impl Stack {
    /// The baseline, with the recordings in `raw` and what production showed in `seen`.
    pub fn write(&self, folder: &Path, size: usize) -> Result<String> {
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/nginx");
        let trace = fs::read_to_string(sample.join("nginx.strace"))?;
        let listing = fs::read_to_string(sample.join("files.txt"))?;
        for number in 0..size {
            let facts = format!(
                "workload: sha256:{number:064x}\ncwd: /\nusers: {{start: {{user: 0, group: 0}}}}\n"
            );
            write(folder, &format!("raw/web-{number}/start.strace"), &trace)?;
            write(folder, &format!("raw/web-{number}/files.txt"), &listing)?;
            write(folder, &format!("raw/web-{number}/facts.yaml"), &facts)?;
            write(folder, &format!("seen/web-{number}.collected"), COLLECTED)?;
        }
        (self.baseline)(folder, size)
    }
}

fn write(folder: &Path, name: &str, text: &str) -> Result<String> {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    fs::write(path, text)?;
    Ok(name.into())
}

fn compose_file(folder: &Path, size: usize) -> Result<String> {
    let service = |number: usize| {
        format!(
            "  web-{number}:\n    image: example/web-{number}:1\n    ports: [\"{}:80\"]\n    \
             environment: {{SHARD: \"{number}\"}}\n    volumes: [\"./logs/{number}:/var/log/nginx\"]\n",
            10_000 + number
        )
    };
    let services: String = (0..size).map(service).collect();
    write(folder, "compose.yaml", &format!("services:\n{services}"))
}

/// A Deployment, and the Service and the ConfigMap that go with it.
fn objects(number: usize) -> [Value; 3] {
    let name = format!("web-{number}");
    let (metadata, labels) = (json!({"name": name, "namespace": "shop"}), json!({"app": name}));
    let container = json!({
        "name": "web", "image": format!("example/{name}:1"), "envFrom": [{"configMapRef": {"name": name}}],
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    [
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        }),
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": metadata,
            "spec": {"selector": labels, "ports": [{"port": 80}]},
        }),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"SHARD": name}}),
    ]
}

fn manifests(folder: &Path, size: usize) -> Result<String> {
    for number in 0..size {
        let documents = objects(number).map(|object| serde_yaml::to_string(&object));
        let documents = documents.into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
        write(folder, &format!("manifests/web-{number}.yaml"), &documents.join("---\n"))?;
    }
    Ok("manifests".into())
}

fn documents(path: &Path) -> Result<Vec<Value>> {
    let text = fs::read_to_string(path)?;
    serde_yaml::Deserializer::from_str(&text).map(|one| Ok(Value::deserialize(one)?)).collect()
}

/// What `kubectl get` lists: each patched Deployment with its pod, and all the other objects.
fn cluster(folder: &Path, size: usize) -> Result<String> {
    let (bundle, mut items) = (folder.join("hardened"), Vec::new());
    for number in 0..size {
        let [mut deployment, service, settings] = objects(number);
        let patch = documents(&bundle.join(format!("component/web-{number}.patch.yaml")))?;
        let operations = patch.iter().filter_map(Value::as_array).flatten();
        for operation in operations.filter(|operation| operation["op"] == "add") {
            let path = operation["path"].as_str().and_then(|path| path.rsplit_once('/'));
            let (parent, key) = path.ok_or("an operation has no path")?;
            // What it adds to a list is only a probe, which it removes again.
            if let Some(Value::Object(parent)) = deployment.pointer_mut(parent) {
                parent.insert(key.into(), operation["value"].clone());
            }
        }
        let (template, revision) = (&deployment["spec"]["template"], format!("web-{number}-5d9c"));
        let owner = json!({"kind": "ReplicaSet", "name": revision, "controller": true});
        let metadata = json!({
            "name": format!("{revision}-x7k2p"), "namespace": "shop",
            "labels": template["metadata"]["labels"], "ownerReferences": [owner],
        });
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]});
        items.extend([deployment, pod, service, settings]);
        items.extend(documents(&bundle.join(format!("component/objects/web-{number}.yaml")))?);
    }
    for entry in fs::read_dir(bundle.join("profiles/operator"))? {
        let objects = documents(&entry?.path())?;
        items.extend(objects.into_iter().filter(|one| one["kind"] == "SeccompProfile"));
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    write(folder, "deployed.json", &list.to_string())
}

fn unit(number: usize) -> String {
    format!("[Service]\nExecStart=/usr/sbin/nginx -c /etc/nginx/{number}.conf\n")
}

fn each_unit(
    folder: &Path,
    (place, size): (&str, usize),
    text: impl Fn(usize) -> Result<String>,
) -> Result<String> {
    let write_one =
        |number| write(folder, &format!("{place}/web-{number}.service"), &text(number)?);
    Ok((0..size).map(write_one).collect::<Result<Vec<_>>>()?.join(" "))
}

fn units(folder: &Path, size: usize) -> Result<String> {
    each_unit(folder, ("units", size), |number| Ok(unit(number)))
}

/// What `systemctl cat` prints for each.
fn hardened_units(folder: &Path, size: usize) -> Result<String> {
    each_unit(folder, ("deployed", size), |number| {
        let drop_in = format!("hardened/web-{number}.service.d/zz-hardening.conf");
        Ok(unit(number) + &fs::read_to_string(folder.join(drop_in))?)
    })
}
