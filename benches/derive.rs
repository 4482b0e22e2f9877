//! Times the real binary's `derive` on large traces: `cargo bench --bench derive`.
//!
//! `-- growth` or `-- recordings` runs one half.
//! It needs 1 GB in the temporary folder, `wc`, and /proc for peak memory.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 5;
const MOST_TIMES_WC: f64 = 15.0;
const MOST_MIB: f64 = 32.0;
/// For ten times the input. A product of two counts would give a hundred.
const MOST_GROWTH: f64 = 15.0;
const MB: usize = 1_000_000;
const START: &str = "1 execve(\"/app/run\", [\"run\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n1 close(3) = 0\n";

/// Gives the part with this index, of so many.
type Part = fn(usize, usize) -> String;

/// Each with its smaller count, and its parts: all those of one kind come before the next.
const SHAPES: [(&str, usize, &[Part]); 11] = [
    ("Processes, one after another", 50_000, &[process]),
    ("Distinct files written", 50_000, &[written_path]),
    ("Distinct hosts", 50_000, &[host]),
    ("Entries in a listing", 50_000, &[listed_file]),
    ("Open files, and as many children in turn", 5000, &[open_file, process]),
    ("Open files, and as many live children", 1500, &[open_file, live_child]),
    ("Files in a directory, and as many renames of it", 5000, &[file_in_directory, flip]),
    ("The same, between two parents", 5000, &[file_in_directory, flip_between_parents]),
    ("Live children, and as many signals to their group", 1500, &[live_child, signal_group]),
    ("Live children, and as many strangers", 1500, &[live_child, stranger]),
    ("Clones under way at once", 1500, &[live_child, clone_begins, early_line, clone_returns]),
];

#[derive(Clone, Copy)]
struct Measure {
    seconds: f64,
    peak_mib: f64,
}

fn main() -> Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("evidence");
    let is_chosen = |half: &str| std::env::args().any(|argument| argument == half);
    let is_fast = is_chosen("growth") || time_recordings(&file)?;
    let is_linear = is_chosen("recordings") || time_growth(&file)?;
    if !is_fast {
        eprintln!("over the budget of {MOST_TIMES_WC} times wc -l and {MOST_MIB} MiB");
    }
    if !is_linear {
        eprintln!("ten times the input took over {MOST_GROWTH} times the time or memory");
    }
    Ok(if is_fast && is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each run of `derive` follows one of `wc -l`, so that both meet the same neighbours.
fn time_recordings(file: &Path) -> Result<bool> {
    println!(
        "| Input | Time | Times `wc -l` | Times SHA-256 alone | Peak memory |\n|---|---|---|---|---|"
    );
    let (recordings, mut holds) = (recordings()?, true);
    for size in [100 * MB, 1000 * MB] {
        write(file, std::iter::repeat_n(&recordings, size.div_ceil(recordings.len())))?;
        let (mut runs, mut ratios, mut hashes) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..RUNS {
            let counted = measure(Command::new("wc").arg("-l").arg(file))?;
            let derived = derive(file)?;
            ratios.push(derived.seconds / counted.seconds);
            hashes.push(derived.seconds / seconds_to_hash(file)?);
            runs.push(derived);
        }
        let (Measure { seconds, peak_mib }, ratio) = (typical(&runs), median(ratios));
        println!(
            "| Recordings, {} MB | {seconds:.2} s | {ratio:.1} | {:.2} | {peak_mib:.0} MiB |",
            size / MB,
            median(hashes)
        );
        holds &= peak_mib <= MOST_MIB && (size < 1000 * MB || ratio <= MOST_TIMES_WC);
    }
    Ok(holds)
}

/// The least that reading a trace can take, since a receipt holds its hash.
fn seconds_to_hash(file: &Path) -> Result<f64> {
    let (start, mut file) = (Instant::now(), File::open(file)?);
    let (mut hasher, mut block) = (Sha256::new(), vec![0; 1 << 18]);
    while let count @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..count]);
    }
    std::hint::black_box(hasher.finalize());
    Ok(start.elapsed().as_secs_f64())
}

fn time_growth(file: &Path) -> Result<bool> {
    println!("\n| Shape | Count | At that count | At ten times |\n|---|---|---|---|");
    let mut holds = true;
    for (what, least, parts) in SHAPES {
        let time = |count: usize| -> Result<Measure> {
            let is_trace = !parts[0](0, count).starts_with('-');
            let body =
                parts.iter().flat_map(|part| (0..count).map(move |index| part(index, count)));
            write(file, is_trace.then(|| START.to_string()).into_iter().chain(body))?;
            Ok(typical(&(0..RUNS).map(|_| derive(file)).collect::<Result<Vec<_>>>()?))
        };
        let (small, large) = (time(least)?, time(10 * least)?);
        let [first, second] =
            [small, large].map(|run| format!("{:.2} s, {:.0} MiB", run.seconds, run.peak_mib));
        println!("| {what} | {least} | {first} | {second} |");
        holds &=
            (large.seconds / small.seconds).max(large.peak_mib / small.peak_mib) <= MOST_GROWTH;
    }
    Ok(holds)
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

fn process(index: usize, _: usize) -> String {
    let pid = index + 2;
    format!(
        "1 clone(child_stack=NULL, flags=SIGCHLD) = {pid}\n\
         {pid} execve(\"/bin/true\", [\"true\"], 0x1 /* 1 var */) = 0\n\
         {pid} exit_group(0) = ?\n{pid} +++ exited with 0 +++\n"
    )
}

fn written_path(index: usize, _: usize) -> String {
    let path = format!("/srv/store/{}/object-{index}", index / 10);
    format!("1 openat(AT_FDCWD</>, \"{path}\", O_WRONLY|O_CREAT, 0644) = 3<{path}>\n")
}

fn host(index: usize, _: usize) -> String {
    let address = format!("2001:db8::{:x}:{:x}", index >> 16, index & 0xffff);
    format!(
        "1 connect(3<TCPv6:[1]>, {{sa_family=AF_INET6, sin6_port=htons(443), sin6_flowinfo=htonl(0), \
         inet_pton(AF_INET6, \"{address}\", &sin6_addr), sin6_scope_id=0}}, 28) = 0\n"
    )
}

fn listed_file(index: usize, _: usize) -> String {
    format!(
        "-rw-r--r-- 0/0 1024 2026-01-01 00:00 usr/share/part-{}/module-{index}.js\n",
        index / 20
    )
}

fn open_file(index: usize, _: usize) -> String {
    format!("1 open(\"/srv/{index}\", O_RDONLY) = {}\n", index + 10)
}

fn live_child(index: usize, _: usize) -> String {
    format!("1 fork() = {0}\n{0} close(10) = 0\n", index + 2)
}

fn file_in_directory(index: usize, _: usize) -> String {
    format!("1 open(\"/srv/a/{index}\", O_WRONLY|O_CREAT|O_EXCL, 0644) = 3\n")
}

fn flip(_: usize, _: usize) -> String {
    "1 rename(\"/srv/a\", \"/srv/b\") = 0\n1 rename(\"/srv/b\", \"/srv/a\") = 0\n".into()
}

fn flip_between_parents(index: usize, count: usize) -> String {
    flip(index, count).replace("/srv/b", "/srv/old/b")
}

fn signal_group(_: usize, _: usize) -> String {
    "1 kill(0, SIGUSR1) = 0\n".into()
}

/// The eldest task ends, and one that no clone returned takes its place.
fn stranger(index: usize, count: usize) -> String {
    format!("{} +++ exited with 0 +++\n{} sync() = 0\n", index + 1, count + index + 2)
}

fn clone_begins(index: usize, _: usize) -> String {
    format!("{} fork( <unfinished ...>\n", index + 2)
}

fn early_line(index: usize, count: usize) -> String {
    format!("{} exit_group(0) = ?\n", count + index + 2)
}

fn clone_returns(index: usize, count: usize) -> String {
    format!("{} <... fork resumed>) = {}\n", index + 2, count + index + 2)
}

fn write(file: &Path, mut parts: impl Iterator<Item = impl AsRef<[u8]>>) -> Result<()> {
    let mut writer = BufWriter::new(File::create(file)?);
    parts.try_for_each(|part| writer.write_all(part.as_ref()))?;
    Ok(writer.into_inner()?.sync_all()?)
}

fn derive(file: &Path) -> Result<Measure> {
    let mut derive = Command::new(env!("CARGO_BIN_EXE_sandbox-harden"));
    derive.args(["derive", "--workload", "bench/derive@1", "--class", "web service", "--evidence"]);
    measure(derive.arg(file))
}

/// The median time, and the most memory.
fn typical(runs: &[Measure]) -> Measure {
    let peak_mib = runs.iter().map(|run| run.peak_mib).fold(0.0, f64::max);
    Measure { seconds: median(runs.iter().map(|run| run.seconds).collect()), peak_mib }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn measure(command: &mut Command) -> Result<Measure> {
    let (start, mut most) = (Instant::now(), 0.0_f64);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let status = loop {
        most = most.max(peak_mib(child.id()).unwrap_or(0.0));
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    // A stop decision exits with 1, after reading everything.
    if !matches!(status.code(), Some(0 | 1)) {
        return Err(format!("{command:?} ended with {status}").into());
    }
    Ok(Measure { seconds: start.elapsed().as_secs_f64(), peak_mib: most })
}

fn peak_mib(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}
