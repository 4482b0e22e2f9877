//! The Component and the post-renderer, as kustomize, Helm 3 and Helm 4 build them. `HELMS` names a folder
//! with `3/bin/helm` and `4/bin/helm`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::ApiServer;
use crate::support::{DIGEST, Run, Scratch, project};

const QUIET: &str = "7 execve(\"/app\", [\"app\"], 0x1 /* 1 var */) = 0
7 brk(NULL) = 0x55d000
7 mmap(NULL, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x7f000
7 geteuid() = 999\n";
const BUSY: &str = "7 openat(AT_FDCWD, \"/var/lib/app/state\", O_WRONLY|O_CREAT, 0644) = 5
7 socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 4
7 connect(4, {sa_family=AF_INET, sin_port=htons(5432), sin_addr=inet_addr(\"10.96.44.7\")}, 16) = 0\n";
const END: &str = "7 exit_group(0) = ?\n7 +++ exited with 0 +++\n";

fn shell(scratch: &Scratch, script: &str) -> Run {
    ApiServer::shared().shell(scratch, script)
}

/// Approves what `render` prints, with `later.yaml` as a patch if it is there. Only the request `busy` writes data and calls the Service.
fn harden(scratch: &Scratch, render: &str, busy: &str) {
    shell(scratch, &format!("{render} > rendered.yaml")).exits(0);
    scratch
        .write("quiet.strace", [QUIET, END].concat())
        .write("busy.strace", [QUIET, BUSY, END].concat());
    let patch = Some("later.yaml").filter(|file| scratch.path(file).exists());
    let init = ["init", "security", "--from", "rendered.yaml"].into_iter().chain(patch);
    scratch.run(&Vec::from_iter(init)).exits(0);
    for workload in
        scratch.run(&["status", "security", "--format", "json"]).json().as_array().unwrap()
    {
        let name = workload["name"].as_str().unwrap();
        let file = format!("security/{name}.yaml");
        let mut request: Value = serde_yaml::from_str(&scratch.read(&file)).unwrap();
        request["evidence"] =
            json!([if name == busy { "../busy.strace" } else { "../quiet.strace" }]);
        (request["workload"]["image_digest"], request["runtime"]) =
            (DIGEST.into(), json!({"user": 999}));
        scratch.write(&file, request.to_string()).approve(&file);
    }
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
}

struct Build(Vec<Value>);

impl Build {
    /// Also leaves it in `built.yaml`.
    fn of(scratch: &Scratch, command: &str) -> Self {
        let text = shell(scratch, command).exits(0).stdout;
        assert!(!text.contains("sandbox-harden-needs") && !text.contains("beside:"), "{text}");
        assert!(!text.contains("sandbox-harden/pod") && !text.contains("sandbox-harden/target"));
        scratch.write("built.yaml", &text);
        let documents = serde_yaml::Deserializer::from_str(&text).map(Value::deserialize);
        Self(documents.map(Result::unwrap).collect())
    }

    #[track_caller]
    fn object(&self, kind: &str, name: &str) -> &Value {
        let found =
            self.0.iter().find(|one| one["kind"] == kind && one["metadata"]["name"] == name);
        found.unwrap_or_else(|| panic!("no {kind} {name} in {:#?}", self.0))
    }

    /// The Deployment has its own claim, and a policy in its namespace that leads to its own database.
    #[track_caller]
    fn assert_is_fitted(&self, name: &str, claim: &str, database: &str) {
        let workload = self.object("Deployment", name);
        let policy = self.object("NetworkPolicy", &format!("{name}-hardened-egress"));
        assert_eq!(policy["spec"]["podSelector"], workload["spec"]["selector"]);
        let peer = json!([{"podSelector": {"matchLabels": self.object("Service", database)["spec"]["selector"]}}]);
        assert_eq!(policy["spec"]["egress"][0]["to"], peer);
        for own in [policy, self.object("PersistentVolumeClaim", claim)] {
            assert_eq!(own["metadata"].get("namespace"), workload["metadata"].get("namespace"));
        }
        let volumes = workload["spec"]["template"]["spec"]["volumes"].as_array().unwrap();
        assert!(volumes.iter().any(|volume| volume["persistentVolumeClaim"]["claimName"] == claim));
    }
}

fn gate(scratch: &Scratch, more: &[&str]) -> Run {
    shell(scratch, "kubectl kustomize hardened/profiles/daemonset > profiles.yaml").exits(0);
    scratch
        .run(&[&["check", "security", "--deployed", "built.yaml", "profiles.yaml"], more].concat())
}

/// Whether `hardened` has all that `plain` has, in the same order.
fn holds(hardened: &Value, plain: &Value) -> bool {
    match (hardened, plain) {
        (Value::Object(all), Value::Object(own)) => {
            own.iter().all(|(key, value)| all.get(key).is_some_and(|one| holds(one, value)))
        }
        (Value::Array(all), Value::Array(own)) => {
            all.len() >= own.len() && all.iter().zip(own).all(|(one, value)| holds(one, value))
        }
        _ => hardened == plain,
    }
}

fn overlays() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("base/all.yaml", include_str!("base.yaml"));
    scratch.write("base/kustomization.yaml", "resources: [all.yaml]");
    for name in ["staging", "prod"] {
        let labels = json!([{"pairs": {"env": name}, "includeSelectors": true}]);
        let overlay = json!({"resources": ["../base"], "namespace": name, "namePrefix": format!("{name}-"), "labels": labels});
        scratch.write(&format!("{name}/kustomization.yaml"), overlay.to_string());
    }
    for name in ["base", "staging", "prod"] {
        let both = format!("resources: [../{name}]\ncomponents: [../hardened/component]");
        scratch.write(&format!("{name}-hardened/kustomization.yaml"), both);
    }
    scratch
}

#[test]
fn the_component_fits_each_overlay_and_changes_no_order() {
    let scratch = overlays();
    harden(&scratch, "kubectl kustomize prod", "prod-web");
    for name in ["staging", "prod"] {
        let plain = Build::of(&scratch, &format!("kubectl kustomize {name}"));
        let built = Build::of(&scratch, &format!("kubectl kustomize {name}-hardened"));
        for object in &plain.0 {
            let [kind, name] =
                [&object["kind"], &object["metadata"]["name"]].map(|one| one.as_str().unwrap());
            assert!(holds(built.object(kind, name), object), "{kind} {name}");
        }
        assert_eq!(built.0.len(), plain.0.len() + 3);
        let [web, database] = ["web", "db"].map(|part| format!("{name}-{part}"));
        built.assert_is_fitted(&web, &format!("{web}-var-lib-app"), &database);
    }
    // The init containers have no egress of their own, and share the main one's.
    gate(&scratch, &[]).exits(0).says("share one network");
    gate(&scratch, &["--name", "prod-web-fetch"]).exits(0);
    scratch.edit("built.yaml", "- port: 5432\n      protocol", "- port: 22\n      protocol");
    gate(&scratch, &[]).exits(1).prints("may reach");
}

#[test]
fn a_reviewed_base_is_hardened_in_any_namespace_and_never_left_out() {
    let scratch = overlays();
    harden(&scratch, "kubectl kustomize base", "web");
    Build::of(&scratch, "kubectl kustomize base-hardened").assert_is_fitted(
        "web",
        "web-var-lib-app",
        "db",
    );
    let built = Build::of(&scratch, "kubectl kustomize prod-hardened");
    let policy = built.object("NetworkPolicy", "prod-web-hardened-egress");
    assert_eq!(policy["metadata"]["namespace"], "prod");

    let installer = Build::of(&scratch, "kubectl kustomize hardened/profiles/daemonset");
    let set = installer.0.iter().find(|one| one["kind"] == "DaemonSet").unwrap();
    let name = set["metadata"]["name"].as_str().unwrap();
    assert!(name.starts_with("profiles-"), "{name}");
    assert_eq!(set["spec"]["selector"]["matchLabels"]["sandbox-harden-installer"], name);
    assert_eq!(
        installer.object("NetworkPolicy", name)["spec"]["podSelector"],
        set["spec"]["selector"]
    );

    // A prefix over the whole bundle leaves each profile at the path that its pod names.
    scratch.write("outer/kustomization.yaml", "resources: [../hardened]\nnamePrefix: p-");
    let built =
        Build::of(&scratch, "kubectl kustomize --load-restrictor LoadRestrictionsNone outer");
    let container =
        &built.object("Deployment", "p-web")["spec"]["template"]["spec"]["containers"][0];
    let path = container["securityContext"]["seccompProfile"]["localhostProfile"].as_str().unwrap();
    let profile = built
        .object("SeccompProfile", path.trim_start_matches("operator/").trim_end_matches(".json"));
    assert_eq!(profile["spec"]["defaultAction"], "SCMP_ACT_ERRNO");

    for (from, to, said) in [
        ("{name: web}", "{name: site}", "sandbox-harden-needs-web"),
        (
            "image: web}]\n      containers",
            "image: web}, {name: more}]\n      containers",
            "/initContainers/2",
        ),
        ("name: fetch", "name: download", "/initContainers/0/name"),
        (
            "      initContainers:",
            "      volumes: [{name: own}]\n      initContainers:",
            "/spec/volumes",
        ),
    ] {
        scratch.write("base/all.yaml", include_str!("base.yaml").replace(from, to));
        shell(&scratch, "kubectl kustomize base-hardened").exits(1).says(said);
    }
}

#[test]
fn a_patch_among_the_reviewed_files_changes_no_order_in_the_overlay() {
    let scratch = overlays();
    let spec = json!({"initContainers": [{"name": "migrate", "args": ["--all"]}]});
    let patch = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"template": {"spec": spec}},
    });
    scratch.write("later.yaml", patch.to_string());
    harden(&scratch, "cat base/all.yaml", "web");
    let built =
        Build::of(&scratch, "kubectl kustomize --load-restrictor LoadRestrictionsNone hardened");
    let first = json!([{"name": "fetch"}, {"name": "migrate", "args": ["--all"]}]);
    assert!(holds(
        &built.object("Deployment", "web")["spec"]["template"]["spec"]["initContainers"],
        &first
    ));
}

#[test]
fn the_post_renderer_hardens_any_release_with_either_helm() {
    let (scratch, chart) = (Scratch::new(), project("tests/system/kubernetes/chart"));
    let folder =
        std::env::var("HELMS").expect("HELMS must name a folder with 3/bin/helm and 4/bin/helm");
    let helm = |version, release: &str| {
        format!("{folder}/{version}/bin/helm template {release} {}", chart.display())
    };
    harden(&scratch, &helm(4, "one"), "one-shop");
    let steps = scratch.read("hardened/APPLY.md");
    let commands = Vec::from_iter(steps.lines().filter(|line| line.contains("--post-renderer")));
    for (version, command) in [4, 3].into_iter().zip(commands) {
        for (release, name) in
            [("one", "one-shop"), ("two", "two-shop"), ("my-shop-2", "my-shop-2")]
        {
            let command =
                command.replace("helm upgrade --install RELEASE CHART", &helm(version, release));
            let built =
                Build::of(&scratch, &format!("PATH={folder}/4/bin:$PATH; cd hardened; {command}"));
            built.assert_is_fitted(name, &format!("{name}-var-lib-app"), &format!("{name}-db"));
            let hook = &built.object("Job", &format!("{name}-migrate"))["spec"]["template"];
            assert_eq!(hook["spec"]["containers"][0]["securityContext"].is_object(), version == 4);
            let policy = built.object("NetworkPolicy", "one-shop-migrate-hardened-egress");
            assert_eq!(policy["spec"]["podSelector"]["matchLabels"], hook["metadata"]["labels"]);
            gate(&scratch, &[]).exits(if version == 4 { 0 } else { 1 });
        }
    }

    let release = json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "one"},
        "spec": {"postRenderers": []},
    });
    scratch.write(
        "flux/kustomization.yaml",
        "resources: [release.yaml]\ncomponents: [../hardened/flux]",
    );
    let mut placed = release.clone();
    for (holder, key, namespace) in
        [("metadata", "namespace", "flux"), ("spec", "targetNamespace", "shop")]
    {
        placed[holder][key] = namespace.into();
        scratch.write("flux/release.yaml", placed.to_string());
        let Build(built) = Build::of(&scratch, "kubectl kustomize flux");
        let ours = built.iter().filter(|one| one["kind"] != "HelmRelease");
        assert_eq!(Vec::from_iter(ours.map(|one| &one["metadata"]["namespace"])), [namespace; 3]);
    }
    scratch.write("flux/release.yaml", format!("{release}\n---\n{placed}"));
    shell(&scratch, "kubectl kustomize flux").exits(1).says("multiple matches");

    // Flux hands a HelmRelease's patches to kustomize, over the rendered chart.
    scratch.write("flux/release.yaml", release.to_string());
    let built = Build::of(&scratch, "kubectl kustomize flux | tee beside.yaml");
    let mut rendering =
        built.object("HelmRelease", "one")["spec"]["postRenderers"][0]["kustomize"].clone();
    rendering["resources"] = json!(["rendered.yaml", "beside.yaml"]);
    scratch.write("kustomization.yaml", rendering.to_string());
    Build::of(&scratch, "kubectl kustomize .").assert_is_fitted(
        "one-shop",
        "one-shop-var-lib-app",
        "one-shop-db",
    );
}

#[test]
fn a_namespace_that_the_chart_states_stays_under_flux() {
    let scratch = overlays();
    harden(&scratch, "kubectl kustomize prod", "prod-web");
    let release = json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease",
        "metadata": {"name": "one", "namespace": "flux"}, "spec": {"postRenderers": []},
    });
    scratch.write("flux/release.yaml", release.to_string());
    scratch.write(
        "flux/kustomization.yaml",
        "resources: [release.yaml]\ncomponents: [../hardened/flux]",
    );
    let built = Build::of(&scratch, "kubectl kustomize flux");
    assert_eq!(
        built.object("NetworkPolicy", "prod-web-hardened-egress")["metadata"]["namespace"],
        "prod"
    );
    let mut rendering =
        built.object("HelmRelease", "one")["spec"]["postRenderers"][0]["kustomize"].clone();
    for (overlay, status) in [("prod", 0), ("staging", 1)] {
        rendering["resources"] = json!([overlay]);
        scratch.write("kustomization.yaml", rendering.to_string());
        let run = shell(&scratch, "kubectl kustomize .").exits(status);
        assert_eq!(run.stderr.contains("/metadata/namespace"), status == 1);
    }
}
