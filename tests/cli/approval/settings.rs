//! Which settings an approval covers, and what it shows and stores of them. The system suite walks the schemas.

use serde_json::json;

use super::*;

const POD: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: \
    {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:1'}]}}}}";

fn approved(file: &str, text: &str) -> Scratch {
    let scratch = service(&format!("baseline: {{files: [{file}], name: web}}"));
    scratch.write(file, text).all_accept(&["reviewer-a"]).on_request("check", "").exits(0);
    scratch
}

#[test]
fn a_comment_a_limit_a_restart_and_an_ordinary_variable_reopen_nothing() {
    let (unit, container) = ("[Service]\nExecStart=/app/run\n", "[Container]\nImage=web\n");
    let limits = "MemoryMax=1G\nRestart=always\nEnvironment=MODE=fast\n";
    for (file, before, after) in [
        (
            "compose.yaml",
            COMPOSE,
            COMPOSE
                .replace(
                    "web: {",
                    "web: {mem_limit: 1g, restart: always, environment: [MODE=fast], x-team: a, ",
                )
                .replace("billing: {", "billing: {command: other, "),
        ),
        (
            "web.yaml",
            POD,
            POD.replace("spec: {selector", "spec: {replicas: 1, selector").replace(
                "image:",
                "resources: {limits: {memory: 1Gi}}, env: [{name: MODE, value: fast}], image:",
            ),
        ),
        ("web.service", unit, format!("{unit}{limits}")),
        (
            "web.container",
            container,
            format!("{container}Memory=1g\nEnvironment=MODE=fast\n[Service]\n{limits}"),
        ),
        (
            "run.sh",
            "docker run --name web web",
            "docker run --name web -m 1g --restart always -e MODE=fast web".into(),
        ),
    ] {
        approved(file, before)
            .write(file, format!("# Why.\n{after}"))
            .on_request("check", "")
            .exits(0);
    }
}

#[test]
fn a_variable_that_chooses_code_counts_wherever_it_is_set() {
    let stack = "services: {web: {image: web, env_file: web.env, command: 'sh -c \"$$START\"'}}";
    for line in ["LD_PRELOAD=/x.so", "https_proxy: http://proxy.test", "START=other"] {
        let scratch = approved("compose.yaml", stack);
        let run = scratch.write("web.env", line).on_request("check", "").exits(1);
        let (name, value) = line.split_once(['=', ':']).unwrap();
        assert!(!run.prints(&format!("environment[{name}]")).stdout.contains(value.trim()));
    }
    let with_map = |value: &str| {
        let pod = POD.replace("image:", "envFrom: [{configMapRef: {name: web}}], image:");
        format!(
            "{pod}\n---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: web}}, data: {value}}}"
        )
    };
    let scratch = approved("web.yaml", &with_map("{MODE: a}"));
    scratch.write("web.yaml", with_map("{MODE: b}")).on_request("check", "").exits(0);
    scratch.write("web.yaml", with_map("{NODE_OPTIONS: b}")).on_request("check", "").exits(1);
}

#[test]
fn no_secret_is_stored_and_no_hash_depends_on_one() {
    let stack = |secret: &str| {
        let web = json!({
            "image": "web", "env_file": ".env", "command": ["serve", "--password", secret, "${API_TOKEN}"],
            "healthcheck": {"test": format!("redis-cli -a {secret} ping")}, "volumes": ["data:/data"],
            "environment": {"HTTPS_PROXY": format!("http://u:{secret}@proxy.test"), "DB_PASSWORD": secret},
            "build": {"args": {"NPM_TOKEN": secret}}, "next_years_key": {"password": secret},
        });
        let volume = json!({"driver_opts": {"o": format!("username=u,password={secret}")}});
        json!({"services": {"web": web}, "volumes": {"data": volume}}).to_string()
    };
    let variables = |secret| format!("API_TOKEN={secret}\nKEY=\"a\n${secret}=\nb\"\n");
    let scratch = service("baseline: {files: [compose.yaml], name: web}");
    scratch.write("compose.yaml", stack("swordfish")).write(".env", variables("swordfish"));
    scratch.all_accept(&["reviewer-a"]).on_request("export", "--format all --output out").exits(0);
    scratch.shell(&format!("grep -r swordfish out {REVIEW}"), &[]).exits(1);
    scratch.write("compose.yaml", stack("marlin")).write(".env", variables("marlin"));
    scratch.on_request("check", "--exported out").exits(0);
    // CI has no secrets.
    scratch.write(".env", "").on_request("check", "").exits(0);
}

#[test]
fn a_setting_that_no_rule_rates_is_named_at_the_sign_off() {
    let scratch =
        approved("compose.yaml", "services: {web: {image: web, user: '0', next_years_key: other}}");
    scratch.on_request("items", "").prints("not judged: next_years_key\n");
    scratch.on_request("export", "--format markdown").prints("not judged | next");
}

#[test]
fn a_running_pod_counts_beside_its_template_and_alone() {
    let scratch = approved("web.yaml", POD);
    scratch.on_request("export", "--format all --output out").exits(0);
    let objects = scratch.read("out/kubernetes.yaml");
    let patch =
        objects.split("\n---\n").find(|object| object.contains("kind: Deployment")).unwrap();
    let patched: serde_json::Value = crate::containers::parsed(patch);
    let mut spec = patched["spec"]["template"]["spec"].clone();
    spec["containers"][0]["image"] = "web:1".into();
    spec["nodeName"] = "node-1".into();
    spec["tolerations"] = json!([{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]);
    let token = json!({"name": "kube-api-access-x", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}});
    spec["volumes"].as_array_mut().unwrap().push(token);
    let mount = json!({"name": "kube-api-access-x", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"});
    spec["containers"][0]["volumeMounts"].as_array_mut().unwrap().push(mount);
    let owner = json!({"kind": "ReplicaSet", "name": "web-5d4f", "controller": true});
    let metadata = json!({"name": "web-5d4f-x", "labels": {"app": "web", "pod-template-hash": "5d4f"}, "ownerReferences": [owner]});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    let gate = "--deployed web.yaml out/kubernetes.yaml out/spo.yaml pod.json";
    scratch.write("pod.json", pod.to_string()).on_request("check", gate).exits(0);
    pod["spec"]["ephemeralContainers"] = json!([{"name": "debug", "image": "x"}]);
    scratch
        .write("pod.json", pod.to_string())
        .on_request("check", gate)
        .exits(1)
        .prints("the container debug");
    scratch
        .on_request("check", "--deployed pod.json out/spo.yaml")
        .exits(1)
        .prints("the container debug");
}

#[test]
fn a_name_that_only_sounds_like_a_secrets_hides_no_change() {
    for (file, text, from, to) in [
        (
            "web.service",
            "[Service]\nExecStart=/app/run\nKeyringMode=private\n",
            "private",
            "shared",
        ),
        ("web.container", "[Container]\nImage=web\nSecret=own\n", "own", "admins"),
    ] {
        approved(file, text).write(file, text.replace(from, to)).on_request("check", "").exits(1);
    }
    let scratch = on_compose("");
    scratch.edit("compose.yaml", "./conf", "${KEYS}");
    scratch
        .write(".env", "KEYS=./own")
        .all_accept(&["reviewer-a"])
        .on_request("check", "")
        .exits(0);
    scratch.write(".env", "KEYS=./admins").on_request("check", "").exits(1);
}
