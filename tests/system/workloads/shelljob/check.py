"""A shell pipeline of many processes: right output, scratch cleaned up, the watchdog killed."""

import gzip
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.finish()
    want = "".join(f"{n}\n" for n in range(1, 6001)).encode()
    box.expect(gzip.decompress(box.path("/srv/out/latest").read_bytes()) == want, "wrong result")
    box.expect(not any(box.path("/tmp").iterdir()), "scratch left behind")
    box.expect(box.output == "merged 6000\n", "wrong output")
