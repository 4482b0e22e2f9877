"""GraphicsMagick, which the batch job class was not taken from: a thumbnail of an upload."""

import struct
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.finish()
    size = struct.unpack_from(">II", box.path("/tmp/work/thumbnail.png").read_bytes(), 16)
    box.expect(size == (64, 48), f"the thumbnail is {size}")
    box.expect(box.output == "", "something complained")
