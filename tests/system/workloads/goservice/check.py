"""A static Go service: a name lookup, a call to a peer, a cached file, a graceful stop."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box, serve_names


def prepare(box: Box) -> None:
    # Built outside the container so that the runs share one build cache.
    cache = f"{tempfile.gettempdir()}/sandbox-harden-go-cache"
    source = Path(__file__).with_name("main.go")
    subprocess.run(
        ["/usr/bin/go", "build", "-trimpath", "-o", box.path("/app/prices"), source],
        env={"CGO_ENABLED": "0", "GOCACHE": cache, "GOPATH": cache},
        check=True,
    )
    serve_names({"rates.shop.test": "192.0.2.30"})
    box.serve("192.0.2.30", 8443)


def drive(box: Box) -> None:
    box.until(lambda: box.http(8080, "/missing")[0] == 404, "port 8080")
    for _ in range(3):
        reply = box.http(8080, "/price")
        box.expect(reply == (200, b"192.0.2.30 /today 0"), f"the price was {reply}")
    box.signal(signal.SIGTERM)
    box.finish(5)
    cached = [file.name for file in box.path("/var/cache/prices").iterdir()]
    box.expect(cached == ["today"], f"the cache holds {cached}")
