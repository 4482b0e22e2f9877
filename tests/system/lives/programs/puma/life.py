"""Puma, a Ruby application server, with two workers and a Rack application."""

import hashlib
import http.client
import json
import os
import signal
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

from support import PATIENCE, Box, edit, read, rotate

LOG, ERRORS = "/app/log/puma.log", "/app/log/puma.err"


def ask(path: str, form: bytes | None = None, port: int = 3000) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    headers = {"Content-Type": "multipart/form-data; boundary=edge"} if form else {}
    connection.request("POST" if form else "GET", path, form, {"Connection": "close", **headers})
    return connection.getresponse().read()


def manage(command: str) -> bytes:
    return ask(f"/{command}?token=secret", port=9293)


def workers() -> set[int]:
    statuses = json.loads(manage("stats"))["worker_status"]
    return {worker["pid"] for worker in statuses if worker["booted"]}


def await_new_workers(box: Box, old: set[int], count: int) -> None:
    box.until(lambda: len(workers() - old) == count, f"{count} new workers", PATIENCE)


def start(box: Box) -> None:
    box.until(lambda: ask("/") == b"first", "port 3000", PATIENCE)
    box.until(lambda: read(box, LOG).count("booted") == 2, "both workers", PATIENCE)
    box.expect(ask("/again") == b"first", "a request failed")


def stop(box: Box) -> None:
    box.signal(signal.SIGINT)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    with ThreadPoolExecutor(20) as crowd:
        box.expect(set(crowd.map(ask, ["/"] * 60)) == {b"first"}, "crowd: wrong reply")
    big = b"0123456789" * 300_000
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="big"\r\n\r\n'
    digest = ask("/upload", head + big + b"\r\n--edge--\r\n")
    box.expect(digest.decode() == hashlib.sha256(big).hexdigest(), "a large upload failed")
    box.expect(ask("/download") == big, "a large download differs")
    box.expect(ask("/export") == b"exported", "the export failed")
    with tarfile.open(box.path("/app/storage/export.tar.gz")) as export:
        box.expect(export.getmember("storage/files/upload").size == len(big), "a short export")
    box.expect(b"ok" in manage("gc") and b"heap" in manage("gc-stats"), "a command failed")
    old = workers()
    worker = subprocess.check_output(["pgrep", "-P", str(box.pid()), "-of", "cluster worker"])
    os.kill(int(worker), signal.SIGKILL)
    await_new_workers(box, old, 1)
    rotate(box, LOG)
    box.signal(signal.SIGHUP)
    box.until(lambda: ask("/later") and "/later" in read(box, LOG), "the new log", PATIENCE)
    old = workers()
    edit(box, "/app/config.ru", "first", "second")
    box.signal(signal.SIGUSR1)
    await_new_workers(box, old, 2)
    box.expect(ask("/") == b"second", "the phased restart kept the old code")
    edit(box, "/app/config.ru", "second", "third")
    booted = read(box, LOG).count("booted")
    box.signal(signal.SIGUSR2)
    box.until(lambda: read(box, LOG).count("booted") >= booted + 2, "the hot restart", PATIENCE)
    box.until(lambda: ask("/") == b"third", "the new code", PATIENCE)
    stop(box)
    box.expect("Errno::" not in read(box, ERRORS), "a call failed")
