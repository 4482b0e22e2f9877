"""A static musl program: a chmod after a chown, a setgid bit, a signal across users."""

import stat
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.finish()
    tool = box.path("/srv/shared/tool").stat()
    box.expect((tool.st_uid, tool.st_gid) == (1000, 1000), "wrong owner")
    box.expect(stat.S_IMODE(tool.st_mode) == 0o2755, f"the mode is {tool.st_mode:o}")
