"""A Node service: an upload, the thread pool, a child process, a named peer, a graceful stop."""

import gzip
import signal
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box, serve_names


def prepare(box: Box) -> None:
    serve_names({"hooks.shop.test": "192.0.2.40"})
    box.serve("192.0.2.40", 9000)


def drive(box: Box) -> None:
    box.until(lambda: box.http(3000, "/") == (200, b"up"), "port 3000", 30)
    upload = b"0123456789" * 20000
    reply = box.http(3000, "/", upload)
    box.expect(reply == (200, b"192.0.2.40 /stored/200000 0"), f"the reply was {reply}")
    stored = gzip.decompress(box.path("/app/uploads/latest.gz").read_bytes())
    box.expect(stored == upload, "wrong file")
    box.signal(signal.SIGTERM)
    box.finish(10)
    box.expect(box.output == "", "something complained")
