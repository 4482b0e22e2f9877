//! What a review costs in decisions and keys, on a real terminal of 80x24.

use std::time::Duration;

use crate::support::Scratch;
use crate::terminal_driver::{OnTerminal, command};

/// Longer than a held key's repeat, which the workbench ignores.
const GLANCE: Duration = Duration::from_millis(150);
const CTRL_S: &str = "\x13";

pub struct Reviewer {
    workbench: OnTerminal,
    decisions: usize,
    keys: usize,
}

impl Reviewer {
    /// Settles the row under the cursor until all is approved. Typed reasons are not counted.
    pub fn approves(scratch: &Scratch) -> Self {
        let arguments = ["review", "security", "--reviewer", "reviewer-a"];
        let workbench = OnTerminal::start(command(&scratch.path(""), &arguments), (80, 24));
        let mut reviewer = Self { workbench, decisions: 0, keys: 0 };
        reviewer.workbench.shows("q quit");
        while !reviewer.sees("Every workload is approved") {
            assert!(reviewer.decisions < 50, "{}", reviewer.workbench.terminal.screen().contents());
            reviewer.decisions += 1;
            if reviewer.sees("> LOOK") {
                reviewer.press("r").workbench.press("Redis has no cron").shows("no cron");
                reviewer.press(CTRL_S);
            } else {
                reviewer.press("a");
            }
            while reviewer.sees("in bulk as") || reviewer.sees("┌ Sign off") {
                reviewer.press("y");
            }
        }
        reviewer
    }

    fn sees(&self, text: &str) -> bool {
        self.workbench.terminal.screen().contents().contains(text)
    }

    fn press(&mut self, key: &str) -> &mut Self {
        self.keys += 1;
        while self.workbench.read(GLANCE).is_some() {}
        self.workbench.press(key);
        self.workbench.end_of_frame();
        self
    }
}

/// Adds a copy of the sample's nginx.
fn add_twin(scratch: &Scratch, name: &str) {
    let compose = scratch.read("compose.yaml");
    let web = &compose[compose.find("  web:").unwrap()..compose.find("  shop:").unwrap()];
    let twin = web.replace("web:", &format!("{name}:"));
    scratch.write("compose.yaml", compose.replace("\nvolumes:", &format!("\n{twin}volumes:")));
    let request = scratch.read("security/web.yaml").replace("name: web", &format!("name: {name}"));
    scratch.write(&format!("security/{name}.yaml"), request);
}

#[test]
fn five_services_take_few_keys_and_a_twin_of_one_takes_fewer() {
    let scratch = Scratch::with_copy_of("samples/stack");
    let first = Reviewer::approves(&scratch);
    println!("five services: {} decisions, {} keys", first.decisions, first.keys);
    assert!(first.decisions <= 12 && first.keys <= 25);
    drop(first);

    add_twin(&scratch, "twin");
    let second = Reviewer::approves(&scratch);
    println!("a twin: {} keys", second.keys);
    assert!(second.keys <= 6);
    scratch.run(&["check", "security"]).exits(0);
}

#[test]
fn fifty_rebuilt_services_are_signed_off_together() {
    let scratch = Scratch::with_copy_of("samples/stack");
    let twins = Vec::from_iter((6..=50).map(|number| format!("twin-{number}")));
    twins.iter().for_each(|name| add_twin(&scratch, name));
    Reviewer::approves(&scratch);

    let own = ["balancer", "cache", "feeds", "shop", "web"];
    for name in twins.iter().map(String::as_str).chain(own) {
        scratch.edit(&format!("security/{name}.yaml"), "@1.0", "@1.1");
    }
    scratch.run(&["check", "security"]).exits(1);
    let again = Reviewer::approves(&scratch);
    println!("fifty sign-offs: {} keys", again.keys);
    assert!(again.keys <= 5);
    scratch.run(&["check", "security"]).exits(0);
}
