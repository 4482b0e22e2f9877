"""An init, and an entrypoint that hands a volume to a user and drops to that user."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def post(note: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", 7000), 5) as conn:
        conn.sendall(note)
        return conn.recv(4096)


def drive(box: Box) -> None:
    notes = box.until(lambda: post(b"second\n"), "port 7000")
    box.expect(notes == b"first\nsecond\n", f"the notes are {notes!r}")
    ids = subprocess.check_output(["ps", "-o", "uid=,gid=", "--ppid", str(box.pid())]).split()
    box.expect(ids == [b"1000", b"1000"], f"the service runs as {ids}")
    box.signal(signal.SIGTERM)
    box.finish(5)
    box.expect(box.output == "", "something complained")
