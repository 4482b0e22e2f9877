//! Real workloads on Docker's engine and runc, under the `docker`, `compose` and `oci` exports as they were written.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::{REQUEST, request_for, succeed};
use crate::docker::{Owned, compose};
use crate::shared;
use crate::support::{Scratch, project, strings};

const EPERM: i32 = 1;
const EROFS: i32 = 30;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Flags,
    Compose,
}

struct Workload {
    name: &'static str,
    user: &'static str,
    programs: &'static [&'static str],
    command: &'static [&'static str],
    /// What the probe tries that needs a dropped capability, and the allowed call that it uses.
    privileged_act: (&'static str, &'static str),
}

/// An image and an internal network, which go with it, as do its containers and volumes.
struct Site {
    scratch: Scratch,
    name: String,
    network: Owned,
    image: Owned,
    guard_image: Owned,
}

impl Site {
    fn new(workload: &Workload) -> Self {
        let scratch = request_for(workload.name, json!({"files": ["compose.yaml"]}));
        let folder = shared(&format!("rig/workloads/{}", workload.name));
        let mut build = Command::new("sh");
        build
            .arg(project("tests/system/exports/image.sh"))
            .arg(folder)
            .arg(project("tests/system/exports/probe.c"));
        succeed(build.args(workload.programs).current_dir(scratch.path("")));
        let changes = [&format!("USER {}", workload.user), "ENV PATH=/usr/sbin:/usr/bin"];
        let image = Owned::image_of_folder(&scratch.path("root"), &changes);
        let network = Owned::internal_network();
        Self {
            scratch,
            name: network.name.clone(),
            network,
            image,
            guard_image: Owned::guard_image(),
        }
    }

    #[track_caller]
    fn docker(&self, arguments: &[&str]) -> String {
        succeed(Command::new("docker").args(arguments))
    }

    /// Reviews the workload against a deployment that is too generous, and starts it under the export.
    fn start(&self, workload: &Workload, route: Route, is_server: bool) {
        let (name, spare) = (&self.name, format!("{}-spare", self.name));
        let service = json!({
            "name": name,
            "services": {name: {
                "image": self.image.name, "container_name": name, "command": workload.command, "user": workload.user,
                "cap_add": ["SYS_PTRACE"], "volumes": ["spare:/spare"], "networks": ["inside"],
            }},
            "volumes": {"spare": {"name": spare}},
            "networks": {"inside": {"name": name, "external": true}},
        });
        let network = if is_server { format!("--network {name}") } else { String::new() };
        let baseline = match route {
            Route::Compose => json!({"files": ["compose.yaml"]}),
            Route::Flags => json!(format!(
                "docker run --name {name} --cap-add SYS_PTRACE -v {spare}:/spare {network} app"
            )),
        };
        let mut request: serde_json::Value =
            serde_json::from_str(&self.scratch.read(REQUEST)).unwrap();
        request["baseline"] = baseline;
        self.scratch
            .write("compose.yaml", service.to_string())
            .write(REQUEST, request.to_string())
            .approve(REQUEST);
        self.scratch.run(&["export", REQUEST, "--format", "all", "--output", "."]).exits(0);

        let mut start = if route == Route::Flags { Command::new("sh") } else { compose() };
        start.env("SANDBOX_GUARD_IMAGE", &self.guard_image.name);
        match route {
            Route::Flags => start
                .args(["docker-run.sh", "-d", "--name", name, &self.image.name])
                .args(workload.command),
            Route::Compose => {
                start.args(["-f", "compose.yaml", "-f", "compose.hardened.yaml", "up", "-d"])
            }
        };
        succeed(start.current_dir(self.scratch.path("")));
    }

    /// Runs a client in a second container until the server answers it.
    fn ask(&self, client: &[&str]) -> String {
        let arguments =
            [&["run", "--rm", "--network", &self.name, &self.image.name], client].concat();
        for _ in 0..100 {
            let output = Command::new("docker").args(&arguments).output().unwrap();
            if output.status.success() {
                return String::from_utf8_lossy(&output.stdout).into_owned();
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!("no answer to {client:?}:\n{}", self.docker(&["logs", &self.name]));
    }

    fn probe(&self) -> String {
        self.docker(&["exec", "--user", "0", &self.name, "/probe"])
    }

    #[track_caller]
    fn assert_refused(&self, workload: &Workload, probed: &str) {
        let (act, call) = workload.privileged_act;
        let profile = self.scratch.derive(REQUEST);
        assert!(
            strings(&profile["seccomp"]["allowed_syscalls"]).contains(&call),
            "only the capability may stand in the way"
        );
        let control = self.docker(&[
            "run",
            "--rm",
            "--user",
            "0",
            "--network",
            "none",
            &self.image.name,
            "/probe",
        ]);
        for (what, errno) in
            [("call", EPERM), (act, EPERM), ("write_root", EROFS), ("write_mount", EROFS)]
        {
            assert!(control.contains(&format!("{what}=0\n")), "without the profile:\n{control}");
            assert!(probed.contains(&format!("{what}={errno}\n")), "{what}:\n{probed}");
        }
    }

    /// Waits for a clean exit.
    #[track_caller]
    fn finish(&self) -> String {
        let status = self.docker(&["wait", &self.name]);
        let logs = self.docker(&["logs", &self.name]);
        assert_eq!(status.trim(), "0", "{logs}");
        logs
    }

    fn file(&self, path: &str) -> Vec<u8> {
        let copy = self.scratch.path("copied");
        self.docker(&["cp", &format!("{}:{path}", self.name), copy.to_str().unwrap()]);
        std::fs::read(copy).unwrap()
    }
}

fn on_both_routes(workload: &Workload, is_server: bool, exercise: impl Fn(&Site)) {
    let site = Site::new(workload);
    for route in [Route::Flags, Route::Compose] {
        site.start(workload, route, is_server);
        exercise(&site);
        site.network.clear();
    }
}

#[test]
fn nginx_serves_a_client() {
    let nginx = Workload {
        name: "nginx",
        user: "0",
        programs: &["/usr/sbin/nginx", "/usr/bin/curl"],
        command: &["/usr/sbin/nginx", "-g", "daemon off;"],
        privileged_act: ("raw_socket", "socket"),
    };
    on_both_routes(&nginx, true, |site| {
        let url = |path: &str| format!("http://{}{path}", site.name);
        assert_eq!(site.ask(&["curl", "-fsS", &url("/")]), "<h1>hello</h1>\n");
        // The body is large enough to spill into the scratch directory.
        assert_eq!(
            site.ask(&["curl", "-fsS", "--data-binary", "@/var/www/html/big.txt", &url("/api/")]),
            "v1"
        );
        site.assert_refused(&nginx, &site.probe());
        site.docker(&["kill", "--signal", "QUIT", &site.name]);
        site.finish();
        assert!(
            String::from_utf8(site.file("/var/log/nginx/access.log"))
                .unwrap()
                .contains("POST /api/")
        );
        let errors = String::from_utf8(site.file("/var/log/nginx/error.log")).unwrap();
        assert!(
            ["[emerg]", "[alert]", "[crit]"].iter().all(|level| !errors.contains(level)),
            "{errors}"
        );
    });
}

#[test]
fn redis_serves_a_client_and_saves() {
    let redis = Workload {
        name: "redis",
        user: "999:999",
        programs: &["/usr/bin/redis-server", "/usr/bin/redis-cli"],
        command: &[
            "/usr/bin/redis-server",
            "/etc/redis/redis.conf",
            "--bind",
            "0.0.0.0",
            "--protected-mode",
            "no",
        ],
        privileged_act: ("raw_socket", "socket"),
    };
    on_both_routes(&redis, true, |site| {
        assert_eq!(site.ask(&["redis-cli", "-h", &site.name, "set", "k", "kept-value"]), "OK\n");
        assert_eq!(site.ask(&["redis-cli", "-h", &site.name, "save"]), "OK\n");
        site.docker(&["exec", &site.name, "sh", "-c", "test -s /run/redis/redis.pid"]);
        site.assert_refused(&redis, &site.probe());
        site.docker(&["kill", "--signal", "TERM", &site.name]);
        site.finish();
        assert!(
            site.file("/var/lib/redis/dump.rdb").windows(10).any(|bytes| bytes == b"kept-value")
        );
    });
}

const JOB: Workload = Workload {
    name: "pybatch",
    user: "0",
    programs: &["/usr/bin/python3", "/usr/bin/gzip", "/usr/lib/python3.11"],
    // The container ends with the job, so the job hands over to the probe.
    command: &[
        "/usr/bin/python3",
        "-I",
        "-S",
        "-u",
        "-c",
        "import os, runpy; runpy.run_path('/app/job.py'); os.execv('/probe', ['probe'])",
    ],
    privileged_act: ("chown", "fchown"),
};

#[test]
fn the_batch_job_does_its_work_without_a_network() {
    on_both_routes(&JOB, false, |site| {
        let logs = site.finish();
        assert!(logs.starts_with("processed 4\n"), "{logs}");
        site.assert_refused(&JOB, &logs);
        let report: serde_json::Value =
            serde_json::from_slice(&site.file("/srv/results/report.json")).unwrap();
        assert_eq!(report["upload 4.csv"], 4000 * 4001 / 2);
        assert_eq!(
            site.docker(&["inspect", "--format", "{{.HostConfig.NetworkMode}}", &site.name]),
            "none\n"
        );
    });
}

#[test]
fn the_batch_job_does_its_work_under_runc() {
    let site = Site::new(&JOB);
    let shell = |script: &str| {
        succeed(Command::new("sh").args(["-ec", script]).current_dir(site.scratch.path("")))
    };
    let read =
        |name: &str| serde_json::from_str::<serde_json::Value>(&site.scratch.read(name)).unwrap();
    shell("mv root rootfs; runc spec");
    let (mut config, mut request) = (read("config.json"), read(REQUEST));
    config["process"]["args"] = json!(JOB.command);
    config["process"]["terminal"] = false.into();
    config["root"]["readonly"] = false.into();
    request["baseline"] = json!({"files": ["config.json"]});
    site.scratch
        .write("config.json", config.to_string())
        .write(REQUEST, request.to_string())
        .approve(REQUEST);
    site.scratch.run(&["export", REQUEST, "--format", "oci", "--output", "oci.json"]).exits(0);

    shell(read("oci.json")["annotations"]["sandbox-harden.apply"].as_str().unwrap());
    let logs = shell(&format!("runc run {}", site.name));
    assert!(logs.starts_with("processed 4\n"), "{logs}");
    site.assert_refused(&JOB, &logs);
    assert_eq!(read("rootfs/srv/results/report.json")["upload 4.csv"], 4000 * 4001 / 2);
}
