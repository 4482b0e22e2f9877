//! Replicas behind guards. Those that do not listen share one. Those that do would fight over their
//! ports, so each but the first becomes a service of its own, which extends the first.

use serde_json::{Map, Value, json};

use super::apply::from_the_project;
use super::mounts::literal;
use crate::baseline::{ComposeService, GuardNames, Replicas};
use crate::derive::phrases::short_list;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::yaml_writer::Node;
use crate::platform::container::guard::REPLICA_LABEL;

pub struct Plan<'a> {
    today: &'a ComposeService,
    listens: bool,
    copies: &'a [GuardNames],
    /// The files that a copy extends, in order.
    files: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(subject: &Subject<'_>, today: &'a ComposeService, limits: &mut Limits) -> Self {
        let (listens, name) = (subject.profile.proposal.takes_inbound, &today.names.workload);
        let (copies, files) = match &today.replicas {
            Replicas::Several { copies, files } if listens => (&copies[..], &files[..]),
            Replicas::Copied(copies) => (&copies[..], &[][..]),
            _ => (&[][..], &[][..]),
        };
        if listens {
            limits.add(
                "A service that listens needs a guard for each replica, so Compose refuses `--scale` for it. \
                 Set `deploy.replicas` and export again.",
            );
            limits.add(
                "A reverse proxy that discovers services through the engine finds the address on NAME-net. \
                 Traefik and nginx-proxy get what they need; point any other at the service's name.",
            );
        }
        if !copies.is_empty() {
            let others = short_list(copies.iter().map(|copy| &copy.workload));
            limits.add(format!(
                "The other replicas of {name} run as {others}. `up {name}` brings them up to date too; name them \
                 to `stop`, `restart` and `logs`."
            ));
        }
        let files =
            files.iter().map(|file| from_the_project(subject, &file.path).display().to_string());
        Self { today, listens, copies, files: files.collect() }
    }

    pub fn each(&self) -> impl Iterator<Item = &'a GuardNames> {
        [&self.today.names].into_iter().chain(self.copies)
    }

    fn extends(&self, file: &str) -> (String, Node) {
        let keys = [("file", literal(file)), ("service", Node::text(&self.today.names.workload))];
        ("extends".into(), Node::map(keys))
    }

    /// A service extends one file, and Compose lays the documents of a file over each other.
    pub fn earlier_layers(&self) -> Vec<Vec<(String, Node)>> {
        let layer = |file: &String| {
            let copy = |copy: &GuardNames| (copy.workload.clone(), Node::map([self.extends(file)]));
            self.copies.iter().map(copy).collect()
        };
        self.files.split_last().into_iter().flat_map(|(_, earlier)| earlier).map(layer).collect()
    }

    /// For the replica with this number, from 1.
    pub fn keys(
        &self,
        number: usize,
        labels: &mut Vec<String>,
        depends_on: &mut Map<String, Value>,
    ) -> Vec<(String, Node)> {
        let (today, mut keys) = (self.today, Vec::new());
        let name = format!("${{COMPOSE_PROJECT_NAME}}-{}", today.names.workload);
        if number > 1 {
            labels.push(format!("{REPLICA_LABEL}={}", today.names.workload));
            keys.extend(self.files.last().map(|file| self.extends(file)));
            if today.has_build {
                keys.extend((!today.has_image).then(|| ("image".into(), Node::text(&name))));
                keys.push(("build".into(), Node::from(Value::Null).tagged("!reset")));
                keys.push((
                    "pull_policy".into(),
                    Node::text("never").because("The first replica builds it."),
                ));
            }
        } else {
            let started = |copy: &GuardNames| {
                (copy.workload.clone(), json!({"condition": "service_started"}))
            };
            depends_on.extend(self.copies.iter().map(started));
            if self.listens && !today.has_container_name {
                let why = "The name that it has today. With one, Compose starts no second container in this network.";
                keys.push(("container_name".into(), Node::text(format!("{name}-1")).because(why)));
            }
        }
        if !self.copies.is_empty() {
            keys.extend([
                ("scale".into(), json!(1).into()),
                ("deploy".into(), json!({"replicas": 1}).into()),
            ]);
        }
        keys
    }
}
