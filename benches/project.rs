//! Times the real binary's `status` and `check` on signed-off projects: `cargo bench --bench project`.
//!
//! Every workload is the nginx sample, as one service of one Compose file.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 7;
const SIZES: [usize; 2] = [50, 500];
const MOST_SECONDS: f64 = 1.0;
const MOST_GROWTH: f64 = 10.0;
const COMMANDS: [&str; 3] =
    ["status security", "check security", "check security --exported hardened"];

fn main() -> Result<ExitCode> {
    let folders = [project(SIZES[0])?, project(SIZES[1])?];
    println!(
        "| Command | {} workloads | {} workloads | Ratio |\n|---|---|---|---|",
        SIZES[0], SIZES[1]
    );
    let mut holds = true;
    for command in COMMANDS {
        // In pairs, so that both sizes meet the same neighbours.
        let pair = |_| Ok([time(folders[0].path(), command)?, time(folders[1].path(), command)?]);
        let pairs = (0..RUNS).map(pair).collect::<Result<Vec<_>>>()?;
        let [small, large] = [0, 1].map(|size| median(pairs.iter().map(|pair| pair[size])));
        let ratio = median(pairs.iter().map(|[small, large]| large / small));
        println!("| `{command}` | {:.0} ms | {:.0} ms | {ratio:.1} |", small * 1e3, large * 1e3);
        holds &= small < MOST_SECONDS && ratio <= MOST_GROWTH;
    }
    if !holds {
        eprintln!(
            "over the budget of {MOST_SECONDS} s, and {MOST_GROWTH} times that for the larger project"
        );
    }
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(folder: &Path, command: &str) -> Result<Vec<u8>> {
    let program = env!("CARGO_BIN_EXE_sandbox-harden");
    let output = Command::new(program).args(command.split(' ')).current_dir(folder).output()?;
    if !output.status.success() {
        return Err(format!("{command}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output.stdout)
}

fn time(folder: &Path, command: &str) -> Result<f64> {
    let started = Instant::now();
    run(folder, command)?;
    Ok(started.elapsed().as_secs_f64())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn project(size: usize) -> Result<tempfile::TempDir> {
    let scratch = tempfile::tempdir()?;
    let (folder, sample) =
        (scratch.path(), Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/nginx"));
    let mut compose = "services:\n".to_string();
    for number in 0..size {
        compose += &format!(
            "  web-{number}:\n    image: example/web-{number}:1\n    ports: [\"{}:80\"]\n    \
             environment: {{SHARD: \"{number}\"}}\n    volumes: [\"./logs/{number}:/var/log/nginx\"]\n",
            10_000 + number
        );
        let recording = folder.join(format!("raw/web-{number}"));
        fs::create_dir_all(&recording)?;
        fs::copy(sample.join("nginx.strace"), recording.join("start.strace"))?;
        fs::copy(sample.join("files.txt"), recording.join("files.txt"))?;
        let facts = format!(
            "workload: sha256:{number:064x}\ncwd: /\nusers: {{start: {{user: 0, group: 0}}}}\n"
        );
        fs::write(recording.join("facts.yaml"), facts)?;
    }
    fs::write(folder.join("compose.yaml"), compose)?;
    run(folder, "init security --from compose.yaml")?;
    run(folder, "distill security --recordings raw")?;
    let items: Vec<Value> =
        serde_json::from_slice(&run(folder, "items security/web-0.yaml --format json")?)?;
    for id in items.iter().filter_map(|item| item["id"].as_str()) {
        run(folder, &format!("verdict security {id} accept --reviewer reviewer-a"))?;
    }
    run(folder, "export security --output hardened")?;
    Ok(scratch)
}
