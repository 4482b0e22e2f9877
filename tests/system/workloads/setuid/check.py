"""An ordinary user's job that relies on a setuid helper."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.finish()
    box.expect(box.path("/var/spool/jobs/queue").read_text() == "1000 report\n", "wrong queue")
    box.expect(box.output == "1000\n1000\n", "wrong output")
