"""Apache with WebDAV and CGI."""

import http.client
import signal
from concurrent.futures import ThreadPoolExecutor

from support import PATIENCE, Box, edit, read, rotate


def ask(method: str, path: str, body: bytes | None = None, to: str = "") -> tuple[int, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", 8080, timeout=PATIENCE)
    headers = {"Destination": f"http://127.0.0.1:8080{to}"} if to else {}
    connection.request(method, path, body, {"Connection": "close", **headers})
    reply = connection.getresponse()
    return reply.status, reply.read()


def start(box: Box) -> None:
    box.until(lambda: ask("GET", "/index.html") == (200, b"hello\n"), "port 8080", PATIENCE)
    box.expect(ask("PUT", "/dav/note", b"note")[0] == 201, "a small upload failed")


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    big = box.path("/app/www/big.txt").read_bytes()
    with ThreadPoolExecutor(20) as crowd:
        replies = list(crowd.map(lambda _: ask("GET", "/big.txt"), range(40)))
    box.expect(all(reply == (200, big) for reply in replies), "crowd: wrong file")
    box.expect(ask("MKCOL", "/dav/folder")[0] == 201, "MKCOL failed")
    box.expect(ask("PUT", "/dav/folder/big", big)[0] == 201, "a large upload failed")
    box.expect(ask("COPY", "/dav/folder/big", to="/dav/copy")[0] == 201, "COPY failed")
    box.expect(ask("MOVE", "/dav/copy", to="/dav/moved")[0] == 201, "MOVE failed")
    box.expect(ask("DELETE", "/dav/folder/")[0] == 204, "DELETE failed")
    box.expect(ask("GET", "/dav/moved") == (200, big), "the moved copy differs")
    box.expect(ask("POST", "/count", b"12345") == (200, b"5\n"), "the script failed")
    box.expect(b"CPULoad" in ask("GET", "/status?auto")[1], "the status lacks the load")
    rotate(box, "/var/log/web/access.log")
    edit(box, "/app/httpd.conf", "/first", "/second")
    box.signal(signal.SIGUSR1)
    box.until(lambda: b"/second" in ask("GET", "/old")[1], "the reload", PATIENCE)
    box.until(lambda: "/old" in read(box, "/var/log/web/access.log"), "the new log", PATIENCE)
    stop(box)
    box.expect("not permitted" not in read(box, "/var/log/web/error.log"), "a call was refused")
