"""Takes a container through one of the rig's lives. Run it in the container's network namespace.

Usage: life.py CHECK_PY CONTAINER PID [INSIDE=ON_HOST]...
"""

import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# The lives were timed on an idle machine.
PATIENCE = 10


class Box:
    """What a life asks of the rig, answered by Docker."""

    def __init__(self, container: str, pid: str, binds: dict[str, str]) -> None:
        self.container, self.root, self.binds = container, f"/proc/{pid}/root", binds

    def path(self, inside: str) -> Path:
        for target, source in self.binds.items():
            if inside.startswith(target):
                return Path(source + inside.removeprefix(target))
        return Path(self.root + inside)

    def expect(self, holds: object, why: str) -> None:
        if not holds:
            sys.exit(why)

    def until(self, test: Callable[[], object], what: str, seconds: float = 10) -> None:
        deadline = time.monotonic() + seconds * PATIENCE
        while True:
            with suppress(OSError):
                if test():
                    return
            self.expect(time.monotonic() < deadline, f"gave up waiting for {what}")
            time.sleep(0.1)

    def docker(self, *arguments: str, seconds: float = 10) -> str:
        command = ["docker", *arguments, self.container]
        return subprocess.check_output(command, text=True, timeout=seconds * PATIENCE)

    def signal(self, number: int) -> None:
        self.docker("kill", "--signal", str(int(number)))

    def finish(self, seconds: float) -> None:
        self.expect(self.docker("wait", seconds=seconds) == "0\n", "it did not stop cleanly")


def main() -> None:
    check, container, pid, *binds = sys.argv[1:]
    box = Box(container, pid, dict(bind.split("=", 1) for bind in binds))
    runpy.run_path(check)["drive"](box)


if __name__ == "__main__":
    main()
