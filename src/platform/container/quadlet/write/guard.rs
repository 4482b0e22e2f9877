//! The egress guard as a Quadlet container, which takes over the workload's place on its networks.

use super::section::{Section, escaped};
use crate::baseline::Quadlet;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::text::slug;
use crate::input::{Error, Result};
use crate::platform::container::guard::{
    HEALTH_CHECK, IMAGE_VARIABLE, PROGRAM, USER, image_tag, script, write as guard,
};
use crate::platform::container::write::restating;

const LOCKED_DOWN: [(&str, &str); 10] = [
    ("Pull", "never"),
    ("User", USER),
    ("DropCapability", "ALL"),
    ("AddCapability", "CAP_NET_ADMIN"),
    ("NoNewPrivileges", "true"),
    ("ReadOnly", "true"),
    ("ReadOnlyTmpfs", "false"),
    ("HealthCmd", HEALTH_CHECK),
    ("HealthOnFailure", "kill"),
    ("Entrypoint", "sh"),
];

pub fn file_name(unit: &str) -> String {
    format!("{unit}-guard.container")
}

/// The command that builds the guard's image. If SANDBOX_GUARD_IMAGE names a prebuilt one, it adds nothing.
pub fn build_command() -> String {
    let base = format!("${{{IMAGE_VARIABLE}:+--build-arg=BASE=${IMAGE_VARIABLE}}}");
    format!("podman build --tag {} {base} {}", image(), guard::FOLDER)
}

fn image() -> String {
    format!("localhost/{PROGRAM}:{}", image_tag())
}

/// Joins the workload to the guard, and gives the guard's files.
pub fn add(
    subject: &Subject<'_>,
    unit: &str,
    today: &Quadlet,
    workload: &mut Section,
    limits: &mut Limits,
) -> Result<Vec<(String, String)>> {
    if unit.contains('@') {
        return Err(Error::new(
            format!("the instances of the template {unit} cannot each get an egress guard"),
            "give each instance a .container file of its own, or use the docker format",
        ));
    }
    limits.add(format!(
        "The guard, {}, takes the container's networks, ports and names (Podman 5.3 or later). The \
         container stops and restarts with it.",
        file_name(unit)
    ));
    let name = format!("{}-guard", slug(unit));
    let mut own = Section::new("Container");
    own.set("ContainerName", &name)?;
    own.set("Image", &image())?;
    LOCKED_DOWN.into_iter().try_for_each(|(key, value)| own.set(key, value))?;
    move_network_keys(today, workload, &mut own)?;
    let stated = today.network_keys.iter().map(|(_, value)| value.as_str());
    guard::low_ports_setting(subject, stated).iter().try_for_each(|one| own.set("Sysctl", one))?;
    let mut words = vec!["-c".to_string(), script().into()];
    for (word, reason) in guard::arguments(subject, limits) {
        words.push(word);
        reason.iter().for_each(|reason| own.comment(reason));
    }
    let words: Vec<_> = words.iter().map(|word| escaped(word)).collect();
    own.set_words("Exec", words.iter().map(String::as_str))?;
    workload.set("Network", &file_name(unit))?;

    let mut service = Section::new("Service");
    service.comment("The workload starts only once the rules are loaded.");
    let is_ready = format!("podman exec {name} {HEALTH_CHECK}");
    let wait = format!("until {is_ready} > /dev/null 2>&1; do sleep 0.2; done");
    service.set_words("ExecStartPost", ["/bin/sh", "-c", &wait])?;
    service.set("Restart", "on-failure")?;
    let text =
        format!("# An egress guard, from sandbox-harden.\n{}\n{}", own.text(), service.text());
    Ok(vec![(file_name(unit), text), guard::dockerfile()])
}

fn move_network_keys(today: &Quadlet, workload: &mut Section, guard: &mut Section) -> Result<()> {
    for (key, value) in &today.network_keys {
        restating::refuse_secret(&format!("{key}="), value, restating::USE_A_VARIABLE)?;
        if key != "Sysctl" {
            guard.set(key, value)?;
            continue;
        }
        // A value in quotes may hold blanks, and is left whole.
        let words = if value.contains('"') {
            vec![value.as_str()]
        } else {
            value.split_whitespace().collect()
        };
        for word in words {
            let is_of_the_network = word.trim_start_matches('"').starts_with("net.");
            if is_of_the_network { guard.set(key, word)? } else { workload.set(key, word)? }
        }
    }
    // Others look the workload up by its name, and have to find the guard.
    let has_names = |network: &str| {
        let name = network.split(':').next().unwrap_or_default();
        !["bridge", "default", "podman", "private", "pasta", "slirp4netns"].contains(&name)
    };
    let alias = ("NetworkAlias".to_string(), today.container_name.clone());
    let is_findable =
        today.network_keys.iter().any(|(key, value)| key == "Network" && has_names(value));
    if is_findable && !today.network_keys.contains(&alias) && !alias.1.contains('%') {
        guard.set(&alias.0, &alias.1)?;
    }
    Ok(())
}
