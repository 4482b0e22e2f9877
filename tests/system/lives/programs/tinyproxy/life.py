"""Tinyproxy, a forward proxy."""

import http.client
import signal
from concurrent.futures import ThreadPoolExecutor

from support import PATIENCE, Box, edit, read, rotate, serve_names

LOG = "/var/log/proxy/log"
PEER = "192.0.2.20"


def prepare(box: Box) -> None:
    box.serve(PEER, 8000)
    serve_names({"shop.example": PEER})


def start(box: Box) -> None:
    box.until(lambda: box.http(8888, f"http://{PEER}:8000/")[0] == 200, "port 8888", PATIENCE)


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    with ThreadPoolExecutor(4) as crowd:
        replies = list(crowd.map(lambda n: box.http(8888, f"http://{PEER}:8000/{n}"), range(40)))
    box.expect(all(status == 200 for status, _ in replies), "crowd: no answer")
    _, echo = box.http(8888, f"http://{PEER}:8000/up", b"x" * 3_000_000)
    box.expect(echo.endswith(b" 3000000"), "a large upload was cut")
    tunnel = http.client.HTTPConnection("127.0.0.1", 8888, timeout=PATIENCE)
    tunnel.set_tunnel(PEER, 8000)
    tunnel.request("GET", "/through")
    box.expect(b"/through" in tunnel.getresponse().read(), "the tunnel failed")
    box.expect(box.http(8888, "http://shop.example:8000/")[0] == 200, "a name was not looked up")
    box.expect(box.http(8888, f"http://{PEER}:9/")[0] == 500, "a closed port was not reported")
    box.expect(b"requests" in box.http(8888, "http://stats.example/")[1], "no statistics")
    rotate(box, LOG)
    edit(box, "/app/filter", "banned", "shop")
    box.signal(signal.SIGUSR1)
    box.until(lambda: box.http(8888, "http://shop.example:8000/")[0] == 403, "the reload", PATIENCE)
    box.until(lambda: "shop.example" in read(box, LOG), "the new log", PATIENCE)
    stop(box)
