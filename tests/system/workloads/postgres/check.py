"""Writes, a sort that spills to disk, a parallel scan, a checkpoint, a reload, a fast stop."""

import signal
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def sql(*statements: str) -> str:
    login = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-U", "postgres"]
    commands = [f"--command={statement}" for statement in statements]
    done = subprocess.run(login + commands, capture_output=True, text=True, check=False, timeout=30)
    return (done.stdout + done.stderr).strip()


def drive(box: Box) -> None:
    box.until(lambda: "ready to accept" in box.output, "the server", 30)
    for statements, want in [
        (["create table t as select n from generate_series(1, 20000) n"], ""),
        (["set work_mem = 64", "select n from t order by -n offset 19999"], "1"),
        (
            [
                "set parallel_setup_cost = 0",
                "set min_parallel_table_scan_size = 0",
                "select sum(n) from t",
            ],
            "200010000",
        ),
        (["delete from t where n > 10", "vacuum t", "checkpoint", "drop table t"], ""),
        (["alter system set work_mem = '5MB'", "select pg_reload_conf()"], "t"),
    ]:
        got = sql(*statements)
        box.expect(got == want, f"{statements} gave {got}")
    box.until(lambda: sql("show work_mem") == "5MB", "the reload")
    # A fast stop logs FATAL for a session that has not ended yet.
    children = ["ps", "-o", "args=", "--ppid", str(box.pid())]
    box.until(lambda: b"127.0.0.1" not in subprocess.check_output(children), "sessions to end")
    box.signal(signal.SIGINT)
    box.finish(30)
    for word in ("ERROR", "FATAL", "PANIC", "WARNING", "could not"):
        box.expect(word not in box.output, f"the log says {word}")
