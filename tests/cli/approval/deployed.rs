//! `check --deployed`, on files. The system suite asks a real engine.

use super::*;

#[test]
fn the_export_passes_on_each_platform_and_the_bare_baseline_does_not() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\nspec: {containers: [{name: web, image: 'web:1'}]}";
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
