//! What an export says of the `restricted` level is what Pod Security admission decides.

use serde_json::json;

use super::{ApiServer, REQUEST, redis};

#[test]
fn admission_agrees_with_the_export() {
    let server = ApiServer::shared();
    let tight = json!({
        "allowPrivilegeEscalation": false, "runAsNonRoot": true, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let scratch = redis(json!({"files": ["pod.json"], "name": "app/app"}), json!({}));
    let setup = "kubectl create namespace strict
        kubectl label namespace strict pod-security.kubernetes.io/enforce=restricted";
    server.shell(&scratch, setup).exits(0);
    for (is_admitted, path, value) in [
        (true, "/hostPID", json!(false)),
        (
            true,
            "/containers/0/securityContext",
            json!({"privileged": true, "seccompProfile": {"type": "Unconfined"}}),
        ),
        (
            true,
            "/initContainers",
            json!([{"name": "setup", "image": "a", "securityContext": tight}]),
        ),
        (
            true,
            "/securityContext",
            json!({"sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "1"}]}),
        ),
        (false, "/hostNetwork", json!(true)),
        (false, "/initContainers", json!([{"name": "setup", "image": "a"}])),
        (false, "/volumes", json!([{"name": "v", "nfs": {"server": "a", "path": "/a"}}])),
        (false, "/securityContext", json!({"sysctls": [{"name": "kernel.msgmax", "value": "1"}]})),
        (false, "/securityContext", json!({"seccompProfile": {"type": "Unconfined"}})),
        (false, "/securityContext", json!({"runAsUser": 0})),
        (
            false,
            "/containers/0/securityContext",
            json!({"appArmorProfile": {"type": "Unconfined"}}),
        ),
        (false, "/containers/0/securityContext", json!({"seLinuxOptions": {"type": "spc_t"}})),
        (false, "/containers/0/ports", json!([{"containerPort": 80, "hostPort": 80}])),
        (
            false,
            "/containers/0/livenessProbe",
            json!({"tcpSocket": {"host": "192.0.2.1", "port": 80}}),
        ),
    ] {
        let mut spec = json!({"containers": [{"name": "app", "image": "redis"}]});
        let (holder, key) = path.rsplit_once('/').unwrap();
        spec.pointer_mut(holder).unwrap()[key] = value.clone();
        let metadata = json!({"name": "app", "namespace": "strict", "labels": {"app": "app"}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        scratch.write("pod.json", pod.to_string());
        let export = scratch.run(&["derive", REQUEST, "--format", "kubernetes"]).exits(0);
        scratch.write("patch.yaml", &export.stdout);
        let script = "kubectl patch --local -f pod.json --patch-file patch.yaml -o yaml |
            kubectl create --dry-run=server -f -";
        let answer = server.shell(&scratch, script);
        let context = format!("{path}: {value}\n{}{}", answer.stderr, export.stderr);
        assert_eq!(answer.code == 0, is_admitted, "{context}");
        assert_eq!(answer.stderr.contains("violates PodSecurity"), !is_admitted, "{context}");
        assert_eq!(export.stderr.contains("pod meets Pod Security"), is_admitted, "{context}");
    }
}
