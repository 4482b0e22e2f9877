//! The capability rules against a real kernel: each act is recorded, and must then work with the
//! derived set, and fail without each member of it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;

use crate::lab::Vm;
use crate::support::{Scratch, project};

const EVERY_CAPABILITY: u64 = (1 << 41) - 1;
const LIST: &str = r"find /mnt -printf '%M %U/%G 0 2026-01-01 00:00 %p\n'";

#[derive(Clone)]
struct Case {
    act: String,
    uid: u32,
    /// The only capability that the baseline allows, if it limits them.
    only: Option<&'static str>,
}

enum Place {
    Here,
    Guest(&'static Vm),
}

/// The programs, and a folder for what they record.
struct Bench {
    scratch: Scratch,
    place: Place,
}

impl Bench {
    fn new(place: Place) -> Self {
        let scratch = Scratch::new();
        for name in ["stage", "acts"] {
            let mut compiler = Command::new("cc");
            compiler.args(["-static", "-Wall", "-Werror", "-o"]).arg(scratch.path(name));
            compiler.arg(project(&format!("tests/system/kernel/{name}.c")));
            assert!(compiler.status().unwrap().success(), "{name}.c");
        }
        if let Place::Guest(vm) = place {
            vm.put("kernel", &["stage", "acts"].map(|name| scratch.path(name)));
        }
        Self { scratch, place }
    }

    fn acts(&self) -> Vec<Case> {
        let place = if matches!(self.place, Place::Here) { " here" } else { " guest" };
        let list = Command::new(self.scratch.path("acts")).output().unwrap().stdout;
        let list = String::from_utf8(list).unwrap();
        let names = list.lines().filter_map(|line| line.strip_suffix(place));
        names.map(|act| Case { act: act.into(), uid: 0, only: None }).collect()
    }

    /// Runs in a folder on the machine's own disk that any user may write, and returns what was printed.
    fn run(&self, script: &str) -> String {
        let script = format!(
            "from=$PWD; work=$(mktemp -d); chmod 777 $work; install stage acts $work; cd $work
            {script}
            rm stage acts; cp -r . \"$from\"; rm -r $work"
        );
        match self.place {
            Place::Guest(vm) => vm.run(&format!("cd kernel; {script}")).exits(0).stdout,
            Place::Here => {
                let mut shell = Command::new("bash");
                let output =
                    shell.args(["-c", &script]).current_dir(self.scratch.path("")).output();
                let output = output.unwrap();
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
                String::from_utf8(output.stdout).unwrap()
            }
        }
    }

    fn stage(&self, kept: u64, uid: u32) -> String {
        let pids = if matches!(self.place, Place::Here) { "own" } else { "shared" };
        format!("./stage {kept:x} {uid} {pids}")
    }

    fn record(&self, cases: &[Case]) {
        let mut script = format!("{} {LIST} > files\n", self.stage(EVERY_CAPABILITY, 0));
        script += r#"for path in /tmp $PWD $PWD/acts; do find $path -maxdepth 0 \
            -printf '%M %U/%G 0 2026-01-01 00:00 %p\n'; done >> files"#;
        for (index, Case { act, uid, only }) in cases.iter().enumerate() {
            let stage = self.stage(only.filter(|_| *uid != 0).map_or(EVERY_CAPABILITY, bit), *uid);
            let strace = format!("strace -f -yy -s 256 -o {index}.strace");
            write!(script, "\n{stage} {strace} $PWD/acts {act} || echo {act} failed").unwrap();
        }
        assert_eq!(self.run(&script), "");
    }

    fn derive(&self, index: usize, Case { uid, only, .. }: &Case) -> Vec<String> {
        let trace = format!("{index}.strace");
        let [trace, files] = [&trace, "files"].map(|name| match self.place {
            Place::Here => self.scratch.path(name),
            Place::Guest(vm) => vm.shared(&format!("kernel/{name}")),
        });
        let limits = only.map_or(String::new(), |only| match uid {
            0 => format!("CapabilityBoundingSet={only}"),
            _ => format!("AmbientCapabilities={only}"),
        });
        let unit = format!("[Service]\nExecStart=/acts\nUser={uid}\n{limits}\n");
        let request = format!(
            "workload: example/acts@1\nbaseline: acts.service\nevidence: [{}, {}]\n",
            trace.display(),
            files.display()
        );
        let items =
            self.scratch.write("acts.service", unit).write("r.yaml", request).items("r.yaml");
        assert!(!items.is_empty(), "{}", trace.display());
        let granted = items.into_iter().filter(|(_, item)| item["status"] != "withheld");
        granted.filter_map(|(id, _)| Some(id.strip_prefix("capability:")?.to_string())).collect()
    }

    /// Returns each act's derived set.
    fn check(&self, cases: &[Case]) -> BTreeMap<String, String> {
        self.record(cases);
        let (mut script, mut derived) = (String::new(), BTreeMap::new());
        for (index, case) in cases.iter().enumerate() {
            let (names, act) = (self.derive(index, case), &case.act);
            let set = names.iter().fold(0, |set, name| set | bit(name));
            let attempt = |kept| format!("{} $PWD/acts {act}", self.stage(kept, case.uid));
            writeln!(script, "{} || echo '{act} fails with {names:?}'", attempt(set)).unwrap();
            for name in &names {
                let without = attempt(set & !bit(name));
                writeln!(script, "{without}; [ $? = 1 ] || echo '{act} does without {name}'")
                    .unwrap();
            }
            if names.is_empty() != act.starts_with("free_") {
                writeln!(script, "echo '{act} is given {names:?}'").unwrap();
            }
            derived.insert(act.clone(), names.join(" "));
        }
        let faults = self.run(&script);
        assert!(faults.is_empty(), "{faults}");
        derived
    }
}

/// By the system's own table, not the product's.
fn bit(name: &str) -> u64 {
    let header = std::fs::read_to_string("/usr/include/linux/capability.h").unwrap();
    let number =
        header.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", defined, number] if defined == name => number.parse::<u32>().ok(),
            _ => None,
        });
    1 << number.unwrap()
}

#[test]
fn each_act_works_with_its_derived_set_and_fails_without_each_member() {
    let bench = Bench::new(Place::Here);
    let derived = bench.check(&bench.acts());
    // NET_ADMIN would pass too, and gives an attacker far more.
    assert_eq!(derived["mark"], "CAP_NET_RAW");
}

#[test]
fn so_does_each_act_that_touches_the_whole_machine() {
    let bench = Bench::new(Place::Guest(Vm::debian_13()));
    assert_eq!(bench.check(&bench.acts())["lower_score"], "CAP_SYS_RESOURCE");
}

#[test]
fn the_capability_that_the_baseline_gives_is_kept_where_it_serves() {
    let cases = [
        ("read_secret", 0, "CAP_DAC_READ_SEARCH"),
        ("enter_closed", 0, "CAP_DAC_READ_SEARCH"),
        ("test_readable", 0, "CAP_DAC_READ_SEARCH"),
        ("watch_closed", 0, "CAP_DAC_READ_SEARCH"),
        ("mark", 0, "CAP_NET_ADMIN"),
        ("transparent", 0, "CAP_NET_ADMIN"),
        ("choose_pid", 0, "CAP_SYS_ADMIN"),
        ("read_secret", 990, "CAP_DAC_READ_SEARCH"),
        ("read_private", 990, "CAP_DAC_READ_SEARCH"),
        ("look_into_closed", 990, "CAP_DAC_OVERRIDE"),
        ("write_public", 990, "CAP_DAC_OVERRIDE"),
        ("remove_from_sticky", 990, "CAP_FOWNER"),
        ("give_away", 990, "CAP_CHOWN"),
        ("link_up", 990, "CAP_NET_ADMIN"),
        ("high_priority", 990, "CAP_NET_ADMIN"),
        ("lock_much", 990, "CAP_IPC_LOCK"),
        ("raise_priority", 990, "CAP_SYS_NICE"),
        ("low_port", 990, "CAP_NET_BIND_SERVICE"),
    ];
    let cases = cases.map(|(act, uid, only)| Case { act: act.into(), uid, only: Some(only) });
    Bench::new(Place::Here).check(&cases);
}
