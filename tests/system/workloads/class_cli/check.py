"""openssl, which the cli class was not taken from: the digest of a file."""

import hashlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.finish()
    digest = hashlib.sha256(box.path("/etc/passwd").read_bytes()).hexdigest()
    box.expect(box.output == f"{digest} */etc/passwd\n", "wrong digest")
