//! Recorded seccomp profiles, Kubescape and Inspektor Gadget.

use serde_json::{Value, json};

use super::{NO_HOSTS_OR_PATHS, TRACE, allowed, granted, rationale, request};
use crate::support::Scratch;

const STARTS: &str = "brk close execve exit_group mmap openat read write";

fn profile(calls: &str) -> Value {
    let rule =
        json!({"names": calls.split_whitespace().collect::<Vec<_>>(), "action": "SCMP_ACT_ALLOW"});
    json!({"defaultAction": "SCMP_ACT_ERRNO", "architectures": ["SCMP_ARCH_X86_64"], "syscalls": [rule]})
}

fn given(content: impl AsRef<[u8]>, more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("given", content);
    request(&scratch, "given", &format!("margin: none\n{more}"));
    scratch
}

#[test]
fn a_recorded_profile_settles_the_calls_and_nothing_else() {
    let recorded = profile(&format!("{STARTS} flock"));
    let operator = json!({"kind": "SeccompProfile", "metadata": {"name": "app"}, "spec": recorded});
    for text in [
        recorded.to_string(),
        format!("// app\n{recorded:#}\n"),
        serde_yaml::to_string(&operator).unwrap(),
        json!({"kind": "List", "items": [operator]}).to_string(),
    ] {
        let scratch = given(&text, NO_HOSTS_OR_PATHS);
        assert!(allowed(&scratch, "flock") && !allowed(&scratch, "socket"), "{text}");
        given(&text, "")
            .run(&["derive", "app.yaml"])
            .exits(1)
            .says("hosts it contacts")
            .says("where it writes");
    }
}

#[test]
fn the_runtime_s_calls_and_spoc_s_padding_are_not_observed_needs() {
    let spoc = "access arch_prctl brk capget capset chdir chmod chown clone close close_range dup2 dup3 \
        epoll_create1 epoll_ctl epoll_pwait execve exit_group faccessat2 fchdir fchmodat fchown fchownat fcntl \
        fstat fstatfs futex getdents64 getegid geteuid getgid getpid getppid gettid getuid ioctl keyctl lseek \
        mkdirat mknodat mmap mount mprotect munmap nanosleep newfstatat openat openat2 pipe2 pivot_root prctl \
        pread64 pselect6 read readlink readlinkat rt_sigaction rt_sigprocmask rt_sigreturn sched_getaffinity \
        sched_yield seccomp set_robust_list set_tid_address setgid setgroups sethostname setns setresgid \
        setresuid setsid setuid sigaltstack statfs statx symlinkat tgkill umask umount2 unlinkat unshare \
        utimensat write";
    let scratch = given(profile(&format!("{spoc} flock")).to_string(), NO_HOSTS_OR_PATHS);
    for call in ["mount", "setns", "keyctl", "pivot_root", "unshare"] {
        assert!(!allowed(&scratch, call), "{call}");
    }
    assert!(allowed(&scratch, "flock") && allowed(&scratch, "read"));
    assert!(
        granted(&scratch, "capability")
            .iter()
            .all(|name| name.ends_with('?') && !name.contains("SYS_"))
    );
    let text = rationale(&scratch);
    assert!(text.contains("1 traced") && text.contains("--no-base-syscalls"), "{text}");
}

#[test]
fn a_profile_that_is_partial_or_written_by_hand_is_no_whole_recording() {
    let labels = json!({"spo.x-k8s.io/partial": "true"});
    let partial = json!({"metadata": {"labels": labels}, "spec": profile(STARTS)});
    let denial = json!({"names": ["mkdir"], "action": "SCMP_ACT_ERRNO"});
    let (mut extended, mut written) = (profile(STARTS), profile(STARTS));
    extended["syscalls"].as_array_mut().unwrap().insert(0, denial.clone());
    written["syscalls"].as_array_mut().unwrap().push(denial);
    for (file, status, cause) in [
        (partial, 1, "partial profile"),
        (profile("read write"), 1, "lacks the start-up"),
        (extended, 1, "only adds to another profile"),
        (written, 2, "`baseline`"),
    ] {
        given(file.to_string(), NO_HOSTS_OR_PATHS)
            .run(&["derive", "app.yaml"])
            .exits(status)
            .says(cause);
    }
}

#[test]
fn one_container_of_several_must_be_picked() {
    let text =
        format!("// web\n{}\n// db\n{}\n", profile(STARTS), profile(&format!("{STARTS} flock")));
    given(&text, NO_HOSTS_OR_PATHS).run(&["derive", "app.yaml"]).exits(2).says("one of: db, web");
    for (name, has_flock) in [("web", false), ("db", true)] {
        let scratch = given(&text, &format!("{NO_HOSTS_OR_PATHS}\naudit: {{container: {name}}}"));
        assert_eq!(allowed(&scratch, "flock"), has_flock);
    }
    given(&text, "audit: {container: cache}")
        .run(&["derive", "app.yaml"])
        .exits(2)
        .says("no container matches");
}

#[test]
fn these_are_read_in_a_folder_too() {
    let scratch = Scratch::new();
    scratch
        .write("all/t", TRACE)
        .write("all/p.json", profile(&format!("{STARTS} flock")).to_string());
    request(&scratch, "all", "margin: none");
    assert!(allowed(&scratch, "flock"));
}

const KUBESCAPE: &str = r#"apiVersion: spdx.softwarecomposition.kubescape.io/v1beta1
kind: ApplicationProfile
metadata:
  annotations: {kubescape.io/completion: complete, kubescape.io/status: completed}
spec:
  architectures: [arm64]
  containers:
  - name: app
    capabilities: [NET_BIND_SERVICE, SYS_ADMIN, SETUID, DAC_READ_SEARCH]
    execs: [{path: /usr/bin/app, args: [--password=hunter2], envs: [KEY=hunter2]}]
    opens:
    - {path: /etc/app.conf, flags: [O_RDONLY]}
    - {path: /var/lib/app/⋯/db, flags: [O_RDWR, O_CREAT]}
    - {path: /dev/null, flags: [O_WRONLY]}
    - {path: /, flags: [O_WRONLY]}
    - {path: /7/oom_score_adj, flags: [O_WRONLY]}
    syscalls: [bind, execve, exit_group, mount, openat]
---
apiVersion: spdx.softwarecomposition.kubescape.io/v1beta1
kind: NetworkNeighborhood
spec:
  containers:
  - name: app
    ingress: null
    egress:
    - {type: external, dnsNames: [api.shop.test.], ipAddress: 192.0.2.7, ports: [{protocol: TCP, port: 443}]}
    - {type: external, dns: "", ipAddress: 192.0.2.8, ports: [{protocol: UDP, port: 8125}]}
    - {type: internal, podSelector: {matchLabels: {k8s-app: kube-dns}}, ports: [{protocol: UDP, port: 53}]}
"#;

#[test]
fn kubescape_gives_all_four_axes_without_its_noise_or_secrets() {
    let scratch = given(KUBESCAPE, "");
    assert_eq!(
        granted(&scratch, "capability"),
        ["CAP_DAC_OVERRIDE?", "CAP_NET_BIND_SERVICE", "CAP_SETUID?"]
    );
    assert_eq!(granted(&scratch, "host"), ["192.0.2.8:8125/udp", "api.shop.test:443/tcp"]);
    assert_eq!(granted(&scratch, "path"), ["/var/lib/app"]);
    assert_eq!(scratch.items("app.yaml")["path:/var/lib/app"]["citations"][0]["line"], 13);
    assert!(allowed(&scratch, "bind") && !allowed(&scratch, "mount"));
    assert!(rationale(&scratch).contains("is for aarch64"));
    let summary = scratch.run(&["distill", "app.yaml"]).exits(0).stdout;
    assert!(!summary.contains("hunter2") && !rationale(&scratch).contains("hunter2"));
    assert_eq!(given(summary, "").derive("app.yaml"), scratch.derive("app.yaml"));
}

#[test]
fn what_kubescape_does_not_show_stops_the_derivation() {
    let (acts, _) = KUBESCAPE.split_once("---").unwrap();
    for (text, cause) in [
        (KUBESCAPE.replace("completion: complete", "completion: partial"), "partial profile"),
        (KUBESCAPE.replace("status: completed", "status: too-large"), "did not finish"),
        (
            KUBESCAPE.replace("UDP, port: 53", "TCP, port: 5432"),
            "port 5432 of the pods with k8s-app=kube-dns",
        ),
        (acts.to_string(), "which hosts it contacts"),
    ] {
        given(text, "").run(&["derive", "app.yaml"]).exits(1).says(cause);
    }
}

#[test]
fn kubescape_s_own_storage_has_capitals_and_no_kind() {
    let spec = json!({"Syscalls": ["execve", "flock"],
        "Opens": [{"Path": "/data/f", "Flags": ["O_RDWR"]}], "Egress": null});
    let scratch = given(
        json!({"annotations": {"kubescape.io/completion": "complete"}, "Spec": spec}).to_string(),
        "",
    );
    assert!(allowed(&scratch, "flock"));
    assert_eq!(granted(&scratch, "path"), ["/data"]);
}

fn events(events: &[Value]) -> String {
    let line = |event: &Value| {
        let mut event = event.clone();
        event["runtime"] = json!({"containerName": "app"});
        format!("{event}\n")
    };
    events.iter().map(line).collect()
}

#[test]
fn each_gadget_s_events_add_their_axis() {
    let check = |name, audit, held, call| json!({"cap": name, "audit": audit, "capable": held, "syscall": call});
    let open = |path, flags, error| json!({"fname": path, "flags": flags, "error_raw": error});
    let scratch = Scratch::new();
    scratch.write("calls", profile(STARTS).to_string());
    scratch.write(
        "tcp",
        events(&[
            json!({"type": "connect", "dst": {"addr": "192.0.2.7", "port": 443}}),
            json!({"type": "connect", "dst": {"addr": "127.0.0.1", "port": 9000}}),
            json!({"type": "accept", "src": {"addr": "10.0.0.2", "port": 80},
                "dst": {"addr": "192.0.2.9", "port": 40000}}),
        ]),
    );
    let answer = json!({"qr": "R", "pkt_type": "HOST", "name": "api.shop.test.", "addresses": "192.0.2.6,192.0.2.7",
        "nameserver": {"addr": "192.0.2.53"}, "runtime": {"containerName": "app"}});
    scratch.write("dns", format!("{answer:#}\n"));
    scratch.write(
        "rest",
        events(&[
            open("/var/log/app/a.log", "O_WRONLY|O_CREAT", 0),
            open("/etc/app.conf", "O_RDWR", 13),
            open("/usr/lib/libc.so", "O_RDONLY", 0),
            json!({"fname": "/etc/hostname", "flags": "O_WRONLY", "proc": {"comm": "runc:[2:INIT]"}}),
            check("CAP_CHOWN", 1, true, "SYS_CHOWN"),
            check("CAP_SYS_ADMIN", 1, true, "SYS_CLONE"),
            check("CAP_SYS_PTRACE", 0, true, "SYS_READ"),
            check("CAP_SYS_NICE", 1, false, "SYS_SETPRIORITY"),
            check("CAP_NET_ADMIN", 1, true, "SYS_SETSOCKOPT"),
        ]),
    );
    request(&scratch, "tcp, dns, rest, calls", "needs: {writable_paths: []}");
    assert_eq!(granted(&scratch, "host"), ["192.0.2.53:53/udp", "api.shop.test:443/tcp"]);
    assert_eq!(granted(&scratch, "path"), ["/tmp?", "/var/log/app"]);
    assert_eq!(
        granted(&scratch, "capability"),
        ["CAP_CHOWN", "CAP_DAC_OVERRIDE?", "CAP_NET_ADMIN?"]
    );
    assert!(rationale(&scratch).contains("listens on 0.0.0.0:80/tcp"));

    let whole = scratch.read("tcp");
    for (text, cause) in [
        (format!("{whole}WARN[0003] lost 7 samples\n"), "events were lost"),
        (whole[..whole.len() - 9].into(), "cut short"),
    ] {
        scratch.write("tcp", text).run(&["derive", "app.yaml"]).exits(1).says(cause);
    }
}

#[test]
fn a_known_tool_that_is_not_read_is_named() {
    for (text, tool) in [
        (r#"{"process_exec":{"process":{"binary":"/bin/sh"}},"node_name":"a"}"#, "Tetragon"),
        (r#"{"timestamp":1,"processName":"sh","eventName":"openat","args":[]}"#, "Tracee"),
        (
            r#"{"output":"A shell was run","priority":"Notice","rule":"Shell","source":"syscall"}"#,
            "Falco",
        ),
        ("# This file has been autogenerated by shh\n[Service]\nProtectSystem=full\n", "shh"),
        ("RUNTIME.CONTAINERNAME  COMM  PID  FNAME\napp  cat  7  /etc/hosts\n", "-o json"),
    ] {
        given(text, "").run(&["derive", "app.yaml"]).exits(2).says(tool);
    }
}
