"""beanstalkd, a job queue with a log on disk."""

import contextlib
import signal
import socket
import time

from support import PATIENCE, Box


def ask(command: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", 11300), PATIENCE) as connection:
        connection.sendall(command + b"\r\nquit\r\n")
        return connection.makefile("rb").read()


def put(job: bytes, delay: int = 0) -> bytes:
    return ask(b"put 1 %d 60 %d\r\n%s" % (delay, len(job), job))


def start(box: Box) -> None:
    box.until(lambda: ask(b"list-tubes").startswith(b"OK"), "port 11300", PATIENCE)
    box.expect(put(b"first") == b"INSERTED 1\r\n", "a job was refused")
    box.expect(ask(b"delete 1") == b"DELETED\r\n", "a job stays")


def stop(box: Box) -> None:
    """It has no orderly stop, and as process 1 it survives SIGTERM."""
    box.signal(signal.SIGKILL)
    deadline = time.monotonic() + PATIENCE
    with contextlib.suppress(OSError):
        while ask(b"list-tubes"):
            box.expect(time.monotonic() < deadline, "it does not stop")


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    for number in range(2, 40):
        box.expect(put(b"x" * 90_000) == b"INSERTED %d\r\n" % number, "a large job was refused")
    for number in range(2, 40):
        box.expect(ask(b"delete %d" % number) == b"DELETED\r\n", "a job stays")
    box.expect(not box.path("/var/lib/queue/binlog.1").exists(), "the first log file stays")
    put(b"later", delay=1)
    box.until(lambda: b"later" in ask(b"peek-ready"), "a delayed job", PATIENCE)
    box.expect(ask(b"stats").count(b"time: 0.000000") < 2, "the statistics lack the time")
    box.signal(signal.SIGUSR1)
    box.until(lambda: put(b"late") == b"DRAINING\r\n", "draining", PATIENCE)
    stop(box)
    box.expect("not permitted" not in box.output, "a call was refused")
