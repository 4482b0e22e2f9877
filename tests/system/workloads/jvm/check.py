"""A JVM service: a synced journal, a named peer, a shutdown hook."""

import signal
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box, serve_names


def prepare(box: Box) -> None:
    javac = box.path("/app").joinpath("java").readlink().with_name("javac")
    source = Path(__file__).with_name("Ledger.java")
    subprocess.run([javac, "-J-XX:TieredStopAtLevel=1", "-d", box.path("/app"), source], check=True)
    serve_names({"bank.shop.test": "192.0.2.50"})
    box.serve("192.0.2.50", 8080)


def drive(box: Box) -> None:
    box.until(lambda: box.http(8081, "/missing")[0] == 404, "port 8081", 30)
    for entry in (b"one\n", b"two\n"):
        reply = box.http(8081, "/entries", entry)
        box.expect(reply == (200, b"192.0.2.50 /confirm 0"), f"the reply was {reply}")
    box.signal(signal.SIGTERM)
    box.finish(10)
    box.expect(box.path("/var/lib/ledger/journal").read_text() == "one\ntwo\n", "wrong journal")
    box.expect(box.output == "", "something complained")
