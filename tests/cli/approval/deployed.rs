//! `check --deployed`, on files. The system suite asks a real engine.

use super::*;

#[test]
fn the_export_passes_on_each_platform_and_the_bare_baseline_does_not() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\nspec: \
        {containers: [{name: web, image: 'web:1'}]}";
    for (file, text, laid_over) in [
        ("compose.yaml", COMPOSE, "out/compose.hardened.yaml"),
        ("pod.yaml", pod, "out/kubernetes.yaml out/spo.yaml"),
        ("web.service", "[Service]\nExecStart=/app/run\n", "out/zz-hardening.conf"),
    ] {
        let scratch = service(&format!("baseline: {{files: [{file}], name: web}}"));
        scratch
            .write(file, text)
            .all_accept(&["reviewer-a"])
            .on_request("export", "--format all --output out")
            .exits(0);
        scratch.on_request("check", &format!("--deployed {file} {laid_over}")).exits(0);
        assert_eq!(scratch.broken_rules(&format!("--deployed {file}")), "deployed-looser");
    }
}

#[test]
fn each_loosening_is_named() {
    let scratch = on_compose("");
    scratch.all_accept(&["reviewer-a"]).on_request("export", "--format all --output out").exits(0);
    for (keys, said) in [
        ("cap_add: [NET_RAW]", "holds CAP_NET_RAW"),
        ("tmpfs: [/opt]", "may write to /opt"),
        (
            "security_opt: !override ['seccomp=unconfined', no-new-privileges]",
            "allows calls that are not approved",
        ),
        ("pid: host", "the deployment shares"),
        ("volumes: ['/:/host:ro']", "the deployment mounts"),
        ("image: 'web:2'", "another image, web:2"),
    ] {
        scratch.write("more.yaml", format!("services: {{web: {{{keys}}}}}"));
        scratch
            .on_request("check", "--deployed compose.yaml out/compose.hardened.yaml more.yaml")
            .exits(1)
            .prints(said);
    }
}

#[test]
fn another_user_group_or_source_of_a_mount_is_named() {
    let scratch = on_compose("margin: none\nneeds: {writable_paths: [{name: /tmp, reason: r}]}");
    let web = "image: 'web:1', user: 'app:5', volumes: ['./conf:/conf:ro', 'data:/var/lib/app']";
    scratch.write("compose.yaml", format!("services: {{web: {{{web}}}}}\nvolumes: {{data: {{}}}}"));
    scratch.all_accept(&["reviewer-a"]).on_request("export", "--format all --output out").exits(0);
    for (keys, said) in [
        ("image: 'docker.io/library/web:1'", None),
        ("volumes: ['./x/../conf/:/conf:ro']", None),
        ("volumes: ['/srv/shop/conf:/conf:ro']", Some("was ./conf and is /srv/shop/conf")),
        ("user: 'postgres:5'", Some("user was app:5 and is postgres:5")),
        ("user: 'app:0'", Some("user was app:5 and is app:0")),
        ("group_add: [docker]", Some("group_add (docker)")),
        ("volumes: ['/home/ops/.ssh:/conf:ro']", Some("is /home/ops/.ssh")),
        ("volumes: ['/var/lib/pg:/var/lib/app']", Some("is /var/lib/pg")),
        ("volumes: ['billing:/var/lib/app']", Some("is billing of the project")),
        ("tmpfs: !override ['/tmp:exec']", Some("mounts[/tmp].options (exec)")),
    ] {
        scratch.write("more.yaml", format!("services: {{web: {{{keys}}}}}"));
        scratch
            .on_request("check", "--deployed compose.yaml out/compose.hardened.yaml more.yaml")
            .exits(said.is_some().into())
            .prints(said.unwrap_or("passed"));
    }
}

#[test]
fn a_new_container_or_account_in_the_pod_is_named() {
    let pod = |more: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: web, labels: {{app: web}}}}\n\
             spec:\n  containers:\n  - {{name: web, image: 'web:1'}}\n{more}"
        )
    };
    let scratch = service("baseline: {files: [pod.yaml], name: web/web}");
    scratch.write("pod.yaml", pod("")).all_accept(&["reviewer-a"]);
    scratch.on_request("export", "--format all --output out").exits(0);
    for (more, said) in [
        ("  serviceAccountName: default", None),
        ("  serviceAccountName: admin", Some("pod.serviceAccountName (admin)")),
        ("  - {name: debug, image: x}", Some("image of the container debug (x)")),
    ] {
        scratch
            .write("live.yaml", pod(more))
            .on_request("check", "--deployed live.yaml out/kubernetes.yaml out/spo.yaml")
            .exits(said.is_some().into())
            .prints(said.unwrap_or("passed"));
    }
}

#[test]
fn each_replica_of_a_service_is_compared() {
    let scratch = on_compose("");
    scratch.all_accept(&["reviewer-a"]);
    let replica = |name: &str, added: &str| {
        serde_json::json!({
            "Name": name, "HostConfig": {"CapDrop": ["ALL"], "CapAdd": [added]},
            "Config": {"Image": "web:1", "Labels": {"com.docker.compose.service": "web"}},
        })
    };
    let both = serde_json::json!([replica("/web-1", "KILL"), replica("/web-2", "NET_RAW")]);
    let run =
        scratch.write("live.json", both.to_string()).on_request("check", "--deployed live.json");
    run.exits(1).prints("holds CAP_KILL").prints("holds CAP_NET_RAW");
}
