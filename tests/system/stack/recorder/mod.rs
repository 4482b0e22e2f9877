//! What the recorder promises, on small workloads that are shell scripts.

mod compose;
mod faults;
mod podman;
mod run;

use super::Shop;

const FROM_COMPOSE: &str = "
    sandbox-harden init security --from compose.yaml
    sandbox-harden recorder security";

impl Shop {
    /// The image `$STACK-tools`, and a copy of `folder`.
    fn with_tools(folder: &str) -> Self {
        let mut shop = Self::without_images();
        shop.variables.push(("BASE", format!("{}-tools", shop.network.name)));
        shop.variables.push(("FOLDER", folder.into()));
        shop.sh(r#"sh images.sh "$STACK" tools && cp -R "$FOLDER"/. ."#).exits(0);
        shop
    }

    fn of_the_recorder() -> Self {
        Self::with_tools(
            crate::support::project("tests/system/stack/recorder/files").to_str().unwrap(),
        )
    }

    fn item_ids(&self) -> Vec<String> {
        self.scratch.items("security").into_keys().collect()
    }

    #[track_caller]
    fn assert_has(&self, wanted: &[&str]) {
        let ids = self.item_ids();
        wanted.iter().for_each(|one| assert!(ids.iter().any(|id| id == one), "{one}: {ids:?}"));
    }

    /// How often the first line's command starts in this trace under `raw`. Each of its lines must be one line.
    #[track_caller]
    fn runs_in(&self, trace: &str) -> usize {
        runs_in(&self.scratch.read(&format!("recorder/raw/{trace}.strace")))
    }
}

#[track_caller]
fn runs_in(trace: &str) -> usize {
    let command =
        |line| str::split_once(line, " execve(").map(|(_, rest)| rest.split(", 0x").next());
    for line in trace.lines() {
        let (pid, rest) = line.split_once(' ').unwrap();
        let is_glued = line.contains(" execve(\"/") && !rest.trim_start().starts_with("execve(");
        let has_end =
            [" = ", "<unfinished ...>", " +++", " ---"].iter().any(|end| rest.contains(end));
        assert!(pid.parse::<u32>().is_ok() && has_end && !is_glued, "{line}");
    }
    let first = command(trace.lines().next().unwrap());
    trace.lines().filter(|line| command(line) == first).count()
}
