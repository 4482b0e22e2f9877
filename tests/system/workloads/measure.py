"""Record a workload again and measure its needs: `measure.py RIG_PY NAME`, as root.

Rewrites the recording, files.txt and the measured keys of truth.json. Its other keys
(dirs_written, egress, egress_names, listens, remarks) are model-labelled from the recording.
"""

from __future__ import annotations

import gzip
import json
import os
import re
import runpy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent
LARGEST_PLAIN_TRACE = 150_000


def minimal(grants: list[str], works: Callable[[list[str]], bool]) -> list[str]:
    """Take each grant away in turn, and put back those that the workload fails without."""
    if not works(grants):
        sys.exit(f"the workload fails even with {grants}")
    kept = grants
    for grant in grants:
        fewer = [other for other in kept if other != grant]
        if works(fewer):
            kept = fewer
    return kept


def store(trace: Path) -> list[str]:
    """Hide the host's kernel release, compress a long recording, and return the calls in it."""
    text = trace.read_bytes().replace(os.uname().release.encode(), b"6.1.0")
    packed = trace.with_suffix(".strace.gz")
    packed.unlink(missing_ok=True)
    if len(text) > LARGEST_PLAIN_TRACE:
        packed.write_bytes(gzip.compress(text, mtime=0))
        trace.unlink()
    else:
        trace.write_bytes(text)
    return sorted({name.decode() for name in re.findall(rb"(?m)^\d+ +(\w+)\(", text)})


def main(rig_py: str, name: str) -> None:
    folder = WORKLOADS / name
    truth = json.loads((folder / "truth.json").read_text())

    def rig(verb: str, *arguments: str | Path) -> bool:
        environment = {**os.environ, "RIG_WORKLOADS": str(WORKLOADS)}
        done = subprocess.run([rig_py, verb, name, *arguments], env=environment, check=False)
        if done.returncode > 1:
            sys.exit("the rig itself failed")
        return done.returncode == 0

    def works(caps: list[str], writable: list[str], new_privileges: bool) -> bool:
        flags = ["--allow-new-privs"] if new_privileges else []
        return rig("enforce", "--caps", ",".join(caps), "--writable", ",".join(writable), *flags)

    if not (rig("record", folder / "trace.strace") and rig("files", folder / "files.txt")):
        sys.exit("the recording failed")
    default_caps = runpy.run_path(rig_py)["DOCKER_CAPS"]
    setuid = not works(default_caps, ["/"], new_privileges=False)
    caps = minimal(default_caps, lambda caps: works(caps, ["/"], setuid))
    writable = minimal(truth["dirs_written"], lambda paths: works(caps, paths, setuid))
    truth.update(
        needs_new_privileges=setuid,
        minimal_caps=caps,
        minimal_writable=writable,
        written_but_not_needed=[path for path in truth["dirs_written"] if path not in writable],
        syscalls=store(folder / "trace.strace"),
    )
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
