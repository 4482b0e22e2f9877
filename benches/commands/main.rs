//! Times every command of the real binary, on projects of one and ten times a size: `cargo bench --bench commands`.
//!
//! Each run takes a new project through its life, so that a command which writes has something to write.
//! After `--`, `compose`, `kubernetes` or `systemd` runs one platform. The last projects stay in target/tmp.

mod stacks;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use indexmap::IndexMap;
use serde_json::Value;

use self::stacks::{STACKS, Stack};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 3;
const SIZES: [usize; 2] = [50, 500];
const MOST_SECONDS: f64 = 1.0;
const MOST_GROWTH: f64 = 15.0;
/// The workbench's benchmark has the first two, and clap answers the last.
const TIMED_ELSEWHERE: [&str; 3] = ["demo", "review", "help"];

/// The seconds of each step, in their order.
type Times = IndexMap<&'static str, Vec<f64>>;

fn main() -> Result<ExitCode> {
    let named = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_wanted = |stack: &&Stack| named.is_empty() || named.iter().any(|one| one == stack.name);
    let mut holds = true;
    for stack in STACKS.iter().filter(is_wanted) {
        let mut times = SIZES.map(|_| Times::new());
        // In pairs, so that both sizes meet the same neighbours.
        for _ in 0..RUNS {
            for (size, times) in SIZES.into_iter().zip(&mut times) {
                let folder =
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{size}", stack.name));
                Life { folder, times }.live(stack, size)?;
            }
        }
        holds &= report(stack, &times);
    }
    if !holds {
        eprintln!("over {MOST_SECONDS} s for the small project, or {MOST_GROWTH} times its time");
    }
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn report(stack: &Stack, [small, large]: &[Times; 2]) -> bool {
    let [few, many] = SIZES;
    println!("\n| {} | {few} workloads | {many} workloads | Ratio |", stack.name);
    println!("|---|---|---|---|");
    let mut holds = true;
    for (step, times) in small {
        let (small, large) = (median(times), median(&large[step]));
        let (ratio, [few, many]) = (large / small, [small, large].map(|time| time * 1e3));
        let is_met = small < MOST_SECONDS && ratio <= MOST_GROWTH;
        let mark = if is_met { "" } else { " MISSED" };
        println!("| `{step}` | {few:.0} ms | {many:.0} ms | {ratio:.1}{mark} |");
        holds &= is_met;
    }
    holds
}

fn median(values: &[f64]) -> f64 {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

struct Life<'a> {
    folder: PathBuf,
    times: &'a mut Times,
}

impl Life<'_> {
    fn live(&mut self, stack: &Stack, size: usize) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        let baseline = stack.write(&self.folder, size)?;
        self.time("baseline", &format!("baseline {baseline} --name web-7"))?;
        self.time("init", &format!("init security --from {baseline}"))?;
        self.time("recorder", "recorder security")?;
        self.time("distill", "distill security --recordings raw")?;
        self.time("derive", "derive security")?;
        self.time("items", "items security")?;
        self.time("amend", "amend security --name web-7 scratch /tmp --reviewer a --reason r")?;
        let items = self.run("items security --name web-0 --format json")?;
        let items: Vec<Value> = serde_json::from_slice(&items)?;
        for id in items.iter().filter_map(|item| item["id"].as_str()) {
            self.time("verdict", &format!("verdict security {id} accept --reviewer a"))?;
        }
        self.time("status", "status security")?;
        self.time("export", "export security --output hardened")?;
        self.time("export, again", "export security --output hardened")?;
        self.time("export --format html", "export security --format html")?;
        self.time("check", "check security")?;
        self.time("check --exported", "check security --exported hardened")?;
        let deployed = (stack.deploy)(&self.folder, size)?;
        self.time("check --deployed", &format!("check security --deployed {deployed}"))?;
        self.time("diff", "diff security --exported hardened")?;
        self.time("replay", "replay security seen")?;
        self.time("distill, from production", "distill security --recordings seen")?;
        self.time("distill, approved", "distill security --recordings raw")?;
        self.time("prune", "prune security --reviewer a")?;
        self.time("completions", "completions bash")?;
        self.time("man", "man")?;
        self.require_every_command()
    }

    fn require_every_command(&self) -> Result<()> {
        let help = String::from_utf8(self.run("--help")?)?;
        let rows = help.lines().skip_while(|row| *row != "Commands:").skip(1);
        let mut names = rows
            .take_while(|row| !row.is_empty())
            .filter_map(|row| row.strip_prefix("  ")?.split_once(' '))
            .map(|(name, _)| name)
            .filter(|name| !name.is_empty() && !TIMED_ELSEWHERE.contains(name));
        match names.find(|name| !self.times.contains_key(name)) {
            Some(name) => Err(format!("`{name}` is not timed").into()),
            None => Ok(()),
        }
    }

    fn time(&mut self, step: &'static str, command: &str) -> Result<()> {
        let started = Instant::now();
        self.run(command)?;
        self.times.entry(step).or_default().push(started.elapsed().as_secs_f64());
        Ok(())
    }

    fn run(&self, command: &str) -> Result<Vec<u8>> {
        let mut program = Command::new(env!("CARGO_BIN_EXE_sandbox-harden"));
        let output = program.args(command.split(' ')).current_dir(&self.folder).output()?;
        if !output.status.success() {
            let told = [output.stdout, output.stderr].concat();
            return Err(format!("{command}: {}", String::from_utf8_lossy(&told)).into());
        }
        Ok(output.stdout)
    }
}
