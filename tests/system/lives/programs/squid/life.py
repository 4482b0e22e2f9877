"""Squid, a C++ proxy, with a cache on disk and a helper that checks passwords."""

import base64
import http.client
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import PATIENCE, Box, edit, read, rotate, serve_names

ACCESS, LOG = "/var/log/squid/access.log", "/var/log/squid/cache.log"
SITE = "http://origin.test"
BIG = b"0123456789" * 300_000


class Origin(BaseHTTPRequestHandler):
    def reply(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Cache-Control", "max-age=3600")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.reply(BIG if self.path == "/big" else self.path.encode())

    def do_POST(self) -> None:
        self.reply(b"%d" % len(self.rfile.read(int(self.headers["Content-Length"]))))

    def log_message(self, format: str, *args: object) -> None:
        pass


def ask(
    url: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", 3128, timeout=PATIENCE)
    connection.request("POST" if body else "GET", url, body, headers or {})
    reply = connection.getresponse()
    return reply.status, reply.read()


def cached(path: str) -> tuple[int, bytes]:
    return ask(SITE + path, headers={"Cache-Control": "only-if-cached"})


def start(box: Box) -> None:
    serve_names({"origin.test": "192.0.2.20"})
    origin = ThreadingHTTPServer(("192.0.2.20", 80), Origin)
    origin.socket.listen(64)
    threading.Thread(target=origin.serve_forever, daemon=True).start()
    box.until(lambda: ask(SITE + "/a") == (200, b"/a"), "port 3128", PATIENCE)
    box.until(lambda: ask(SITE + "/b") and cached("/b") == (200, b"/b"), "a hit", PATIENCE)
    box.until(lambda: ask(SITE + "/a") and "/a " in read(box, ACCESS), "the log", PATIENCE)


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    box.until(lambda: "Finished rebuilding" in read(box, LOG), "the cache's index", PATIENCE)
    box.expect(ask(SITE + "/big") == (200, BIG), "a large download differs")
    box.until(lambda: cached("/big") == (200, BIG), "a hit from the disk", PATIENCE)
    box.expect(ask(SITE + "/up", BIG) == (200, b"%d" % len(BIG)), "a large upload failed")
    with ThreadPoolExecutor(20) as crowd:
        replies = list(crowd.map(lambda n: ask(f"{SITE}/{n}"), range(40)))
    box.expect(replies == [(200, b"/%d" % n) for n in range(40)], "crowd: wrong reply")
    tunnel = http.client.HTTPConnection("127.0.0.1", 3128, timeout=PATIENCE)
    tunnel.set_tunnel("origin.test", 80)
    tunnel.request("GET", "/through")
    box.expect(tunnel.getresponse().read() == b"/through", "a tunnel failed")
    page = ask("http://missing.test/")[1]
    box.expect(b"could not be retrieved" in page, "no error page for an unknown name")
    password = {"Proxy-Authorization": "Basic " + base64.b64encode(b"alice:secret").decode()}
    box.expect(ask(SITE + "/private")[0] == 407, "no password was asked for")
    box.expect(ask(SITE + "/private", headers=password)[0] == 200, "the password helper failed")
    report = ask("http://box:3128/squid-internal-mgr/info")[1]
    box.expect(b"Maximum Resident Size" in report, "the manager's report failed")
    # A POST makes the stored copy stale, so its file has to go.
    stored = box.path("/var/spool/squid")
    [big] = [file for file in stored.glob("*/*/*") if file.stat().st_size > len(BIG)]
    ask(SITE + "/big", b"changed")
    box.until(lambda: not big.exists(), "a stale file to go", PATIENCE)
    rotate(box, ACCESS)
    rotate(box, LOG)
    box.signal(signal.SIGUSR1)
    box.until(lambda: ask(SITE + "/c") and "/c " in read(box, ACCESS), "the new log", PATIENCE)
    edit(box, "/etc/squid/squid.conf", "/first", "/second")
    box.signal(signal.SIGHUP)
    box.until(lambda: ask(SITE + "/second")[0] == 403, "the reload", PATIENCE)
    worker = subprocess.check_output(["pgrep", "-P", str(box.pid()), "-f", "squid-1"])
    os.kill(int(worker), signal.SIGKILL)
    box.until(lambda: "Starting Squid" in read(box, LOG), "a new worker", PATIENCE)
    box.until(lambda: cached("/7") == (200, b"/7"), "the cache after a crash", PATIENCE)
    stop(box)
    log = read(box, LOG) + read(box, LOG + ".1")
    box.expect("Read-only" not in log, "a write was refused")
    box.expect("not permitted" not in log, "a call was refused")
