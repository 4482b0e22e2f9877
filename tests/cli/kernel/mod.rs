//! The kernel's rules for capabilities and paths.

mod capabilities;
mod paths;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::requests::REQUEST;
use crate::support::Scratch;

const START: &str = r#"1 execve("/usr/bin/app", ["app"], 0x1 /* 1 var */) = 0
1 brk(NULL) = 0x1000
1 arch_prctl(ARCH_SET_FS, 0x2000) = 0
1 getcwd("/", 99) = 2
1 close(9) = 0
"#;
const END: &str = "1 exit_group(0) = ?\n1 +++ exited with 0 +++\n";

const FILES: &str = "\
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./
-rwxr-xr-x 0/0 9 2026-01-01 00:00 ./usr/bin/app
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./usr/lib/plugins/
drwxrwxrwt 0/0 0 2026-01-01 00:00 ./tmp/
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./var/spool/app/
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./var/lib/app/
drwx------ 7/7 0 2026-01-01 00:00 ./theirs/
-rw------- 7/7 9 2026-01-01 00:00 ./theirs/table
";

/// A trace of these calls, with its request.
struct Recorded(Scratch);

impl Recorded {
    /// A line without a pid is the first process's.
    fn new(user: u32, baseline: &str, calls: &str) -> Self {
        let numbered = calls.lines().map(str::trim).map(|line| {
            let pid =
                if line.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1 " };
            format!("{pid}{line}\n")
        });
        let scratch = Scratch::new();
        let calls: String = numbered.collect();
        scratch
            .write("t", format!("{START}1 getuid() = {user}\n{calls}{END}"))
            .write("files", FILES);
        let is_unit = baseline.starts_with("[Service]");
        scratch.write("app.service", baseline);
        let baseline = if is_unit { "app.service" } else { baseline };
        scratch.write(
            REQUEST,
            format!("workload: example/app@1\nbaseline: {baseline}\nevidence: [t, files]"),
        );
        Self(scratch)
    }

    fn as_root(calls: &str) -> Self {
        Self::new(0, "docker defaults", calls)
    }

    /// The items of one kind, by what follows the colon in their ids.
    fn items(&self, kind: &str) -> BTreeMap<String, Value> {
        let named = |(id, item): (String, Value)| Some((id.strip_prefix(kind)?.to_string(), item));
        self.0.items(REQUEST).into_iter().filter_map(named).collect()
    }

    fn names(&self, kind: &str) -> String {
        self.items(kind).into_keys().collect::<Vec<_>>().join(" ")
    }

    fn rationale(&self) -> String {
        self.0.derive(REQUEST)["rationale"].as_str().unwrap().to_string()
    }
}
