//! Times the real binary's `derive` on large traces: `cargo bench --bench derive`.
//!
//! It needs 1 GB in the temporary folder, `wc`, and /proc for peak memory.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 5;
const MOST_TIMES_WC: f64 = 15.0;
const MOST_MIB: f64 = 64.0;
const MB: usize = 1_000_000;
const START: &str = "1 execve(\"/app/run\", [\"run\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n1 close(3) = 0\n";

struct Measure {
    seconds: f64,
    peak_mib: f64,
}

fn main() -> Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("evidence");
    let recordings = recordings()?;
    println!("| Input | Size | derive | wc -l | Ratio | Peak memory |\n|---|---|---|---|---|---|");
    let mut holds = true;
    for size in [100 * MB, 1000 * MB] {
        write(&file, size.div_ceil(recordings.len()), "", |_| recordings.clone())?;
        let (ratio, peak_mib) = report("Real recordings, repeated", &file)?;
        holds &= peak_mib <= MOST_MIB && (size < 1000 * MB || ratio <= MOST_TIMES_WC);
    }
    type Shape = (&'static str, &'static str, fn(usize) -> String);
    let shapes: [Shape; 4] = [
        ("processes", START, process),
        ("paths written", START, written_path),
        ("hosts", START, host),
        ("listed files", "", listed_file),
    ];
    for (what, start, part) in shapes {
        for count in [50_000, 500_000] {
            write(&file, count, start, |index| part(index).into_bytes())?;
            report(&format!("{count} {what}"), &file)?;
        }
    }
    if !holds {
        eprintln!("over the budget of {MOST_TIMES_WC} times wc -l and {MOST_MIB} MiB");
    }
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The nginx sample and the system tests' workloads, one after another.
fn recordings() -> Result<Vec<u8>> {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut all = fs::read(project.join("samples/nginx/nginx.strace"))?;
    let mut workloads = Vec::new();
    for entry in fs::read_dir(project.join("tests/system/workloads"))? {
        workloads.push(entry?.path());
    }
    workloads.sort();
    for workload in workloads {
        if let Ok(mut plain) = File::open(workload.join("trace.strace")) {
            plain.read_to_end(&mut all)?;
        } else if let Ok(packed) = File::open(workload.join("trace.strace.gz")) {
            MultiGzDecoder::new(packed).read_to_end(&mut all)?;
        }
    }
    Ok(all)
}

fn process(index: usize) -> String {
    let pid = index + 2;
    format!(
        "1 clone(child_stack=NULL, flags=SIGCHLD) = {pid}\n\
         {pid} execve(\"/bin/true\", [\"true\"], 0x1 /* 1 var */) = 0\n\
         {pid} exit_group(0) = ?\n{pid} +++ exited with 0 +++\n"
    )
}

fn written_path(index: usize) -> String {
    let path = format!("/srv/store/{}/object-{index}", index / 10);
    format!("1 openat(AT_FDCWD</>, \"{path}\", O_WRONLY|O_CREAT, 0644) = 3<{path}>\n")
}

fn host(index: usize) -> String {
    let address = format!("2001:db8::{:x}:{:x}", index >> 16, index & 0xffff);
    format!(
        "1 connect(3<TCPv6:[1]>, {{sa_family=AF_INET6, sin6_port=htons(443), sin6_flowinfo=htonl(0), \
         inet_pton(AF_INET6, \"{address}\", &sin6_addr), sin6_scope_id=0}}, 28) = 0\n"
    )
}

fn listed_file(index: usize) -> String {
    format!(
        "-rw-r--r-- 0/0 1024 2026-01-01 00:00 usr/share/part-{}/module-{index}.js\n",
        index / 20
    )
}

fn write(file: &Path, count: usize, start: &str, part: impl Fn(usize) -> Vec<u8>) -> Result<()> {
    let mut writer = BufWriter::new(File::create(file)?);
    writer.write_all(start.as_bytes())?;
    (0..count).try_for_each(|index| writer.write_all(&part(index)))?;
    Ok(writer.into_inner()?.sync_all()?)
}

/// Prints a row, and returns its ratio and peak memory.
fn report(what: &str, file: &Path) -> Result<(f64, f64)> {
    let mut derive = Command::new(env!("CARGO_BIN_EXE_sandbox-harden"));
    derive.args(["derive", "--workload", "bench/derive@1", "--class", "web service", "--evidence"]);
    let counted = best(Command::new("wc").arg("-l").arg(file))?.seconds;
    let Measure { seconds, peak_mib } = best(derive.arg(file))?;
    let (size, ratio) = (fs::metadata(file)?.len() as f64 / MB as f64, seconds / counted);
    println!(
        "| {what} | {size:.0} MB | {seconds:.3} s | {counted:.3} s | {ratio:.1} | {peak_mib:.1} MiB |"
    );
    Ok((ratio, peak_mib))
}

/// The least time and the most memory of several runs.
fn best(command: &mut Command) -> Result<Measure> {
    let mut best = Measure { seconds: f64::INFINITY, peak_mib: 0.0 };
    for _ in 0..RUNS {
        let start = Instant::now();
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let status = loop {
            best.peak_mib = best.peak_mib.max(peak_mib(child.id()).unwrap_or(0.0));
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        best.seconds = best.seconds.min(start.elapsed().as_secs_f64());
        // A stop decision exits with 1, after reading everything.
        if !matches!(status.code(), Some(0 | 1)) {
            return Err(format!("{command:?} ended with {status}").into());
        }
    }
    Ok(best)
}

fn peak_mib(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}
