//! A service of a real Compose stack behind its guard, from the bundle as it lies.

use serde_json::json;

use super::site::{Site, assert_published, network_for_clients};
use super::{on_docker, succeed};
use crate::docker::{Owned, compose, stdout_of};

struct Stack<'a> {
    site: &'a Site,
    project: Owned,
}

impl Stack<'_> {
    fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = compose();
        command.args([
            "-p",
            &self.project.name,
            "-f",
            "compose.yaml",
            "-f",
            "hardened/compose.hardened.yaml",
        ]);
        command.args(arguments).current_dir(self.site.scratch.path(""));
        command.env("SANDBOX_GUARD_IMAGE", &self.site.image.name);
        command
    }

    fn container(&self, service: &str) -> String {
        stdout_of(self.command(&["ps", "--all", "--quiet", service]).output().unwrap())
            .trim()
            .into()
    }
}

impl Drop for Stack<'_> {
    fn drop(&mut self) {
        let _ = self.command(&["down", "--volumes", "--timeout", "0"]).output();
    }
}

#[test]
fn a_service_reaches_only_what_was_approved() {
    let (site, front) = (Site::new(), network_for_clients());
    let file = json!({
        "services": {
            "app": {
                "image": site.image.name, "command": ["/agent", "work"], "user": "1000:1000", "hostname": "till",
                "dns": [site.nameserver()], "ports": ["127.0.0.1::8000"], "stop_grace_period": "0s",
                "environment": {"VIRTUAL_HOST": "shop.test"},
                "networks": {"inside": {"aliases": ["www"]}, "front": null},
                "healthcheck": {"test": ["CMD", "/agent", "ask", "127.0.0.1", "write /tmp/health"], "interval": "2s"},
            },
            "client": {
                "image": site.image.name, "command": ["sleep", "600"], "networks": ["inside"],
                "depends_on": {"app": {"condition": "service_healthy"}},
            },
        },
        "networks": {
            "inside": {"name": site.network.name, "external": true},
            "front": {"name": front.name, "external": true},
        },
    });
    site.scratch.write("compose.yaml", file.to_string());
    site.approve(json!({"files": ["compose.yaml"], "name": "app"}));
    let stack = Stack { site: &site, project: Owned::container() };
    succeed(&mut stack.command(&["up", "--detach"]));
    let [app, net, guard, client] =
        ["app", "app-net", "app-guard", "client"].map(|service| stack.container(service));

    let expectations = site.expectations();
    site.expect_from(&client, "app", &expectations);
    site.expect_from(&client, "www", &expectations[..1]);
    site.expect_from(&client, &format!("{}-app-1", stack.project.name), &expectations[..1]);
    assert_published(&net);
    // As nginx-proxy finds a service: by its variable, and that container's address and port.
    let found = r#"{{range .Config.Env}}{{if eq . "VIRTUAL_HOST=shop.test"}}{{range $port, $_ := $.Config.ExposedPorts}}
        {{- $port}} {{end}}{{(index $.NetworkSettings.Networks "NETWORK").IPAddress}}{{end}}{{end}}"#;
    let found =
        on_docker(&["inspect", "--format", &found.replace("NETWORK", &site.network.name), &net]);
    site.expect_from(&client, found.trim().strip_prefix("8000/tcp ").unwrap(), &expectations[..1]);
    let refused = site.replay_log_of(&guard);
    for id in [format!("host:{}21:9000/tcp", site.v4), format!("host:[{}21]:9001/udp", site.v6)] {
        assert!(refused.contains(&id), "{refused:?}");
    }
    site.assert_reads_back(
        "inspect.json",
        &on_docker(&["inspect", &app, &net, &guard]),
        &site.image.name,
    );
    let config = stdout_of(stack.command(&["config", "app"]).output().unwrap());
    site.assert_reads_back("config.yaml", &config, &site.image.name);

    succeed(&mut stack.command(&["restart", "app-guard"]));
    site.expect_from(&client, "app", &expectations);
    on_docker(&["stop", &guard]);
    site.expect_from(&app, "127.0.0.1", &site.by_address());
}
