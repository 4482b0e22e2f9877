"""PostgreSQL with its own log collector."""

import os
import signal
import subprocess

from support import PATIENCE, Box, read, rotate

LOG = "/var/lib/postgresql/data/log/server.log"
SERVER = ["-h", "127.0.0.1", "-U", "postgres"]


def ask(*statements: str) -> str | None:
    """What the statements print, or None if one fails."""
    commands = [f"--command={statement}" for statement in statements]
    psql = ["psql", "-XqAt", "--set=ON_ERROR_STOP=1", *SERVER, *commands]
    done = subprocess.run(psql, capture_output=True, text=True, timeout=PATIENCE)
    return None if done.returncode else done.stdout.strip()


def start(box: Box) -> None:
    box.until(lambda: ask("select 1") == "1", "port 5432", PATIENCE)
    made = ask("create table t (n int)", "insert into t values (7)", "select n from t")
    box.expect(made == "7", "a small table failed")


def stop(box: Box) -> None:
    box.signal(signal.SIGINT)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    steps = {
        "a large insert": ["insert into t select generate_series(1, 100000)", "checkpoint"],
        "a sort that spills": ["set work_mem = 64", "select n from t order by -n offset 100000"],
        "a parallel query": [
            "set parallel_setup_cost = 0",
            "set min_parallel_table_scan_size = 0",
            "select sum(n) from t",
        ],
        "an index": ["create index on t (n)"],
        "a vacuum": ["delete from t where n > 10", "vacuum t", "vacuum full t"],
        "a database": ["create database other", "drop database other"],
        "a setting": ["alter system set work_mem = '9MB'"],
    }
    for step, statements in steps.items():
        box.expect(ask(*statements) is not None, f"{step} failed")
    box.signal(signal.SIGHUP)
    box.until(lambda: ask("show work_mem") == "9MB", "the reload", PATIENCE)
    rotate(box, LOG)
    ask("select pg_rotate_logfile()")
    box.until(box.path(LOG).exists, "the new log", PATIENCE)
    backup = ["pg_basebackup", *SERVER, "--target=blackhole", "--wal-method=none", "-c", "fast"]
    box.expect(subprocess.run(backup, timeout=PATIENCE).returncode == 0, "a backup failed")
    writer = subprocess.check_output(["pgrep", "-P", str(box.pid()), "-f", "background writer"])
    os.kill(int(writer), signal.SIGKILL)
    box.until(lambda: "ready to accept" in read(box, LOG), "recovery from a crash", PATIENCE)
    box.expect(ask("select count(*) from t") == "11", "rows were lost")
    stop(box)
    box.expect("not permitted" not in read(box, LOG) + read(box, LOG + ".1"), "a call was refused")
