"""Tcl, which the language runtime class was not taken from: files, a timer, a child."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.finish()
    box.expect(box.output == "1,2,3\n", "wrong output")
    box.expect(not any(box.path("/tmp").iterdir()), "scratch left behind")
