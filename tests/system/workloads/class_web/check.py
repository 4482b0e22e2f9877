"""lighttpd, which the web service class was not taken from: a file, a 404, a log, a stop."""

import signal
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from support import Box


def drive(box: Box) -> None:
    box.until(lambda: box.http(8080, "/missing")[0] == 404, "port 8080")
    big = box.path("/app/www/big.txt").read_bytes()
    box.expect(box.http(8080, "/big.txt") == (200, big), "wrong file")
    box.signal(signal.SIGINT)
    box.finish(5)
    box.expect("/big.txt" in box.path("/var/log/web/access.log").read_text(), "nothing was logged")
    box.expect("not permitted" not in box.output, "a call was refused")
