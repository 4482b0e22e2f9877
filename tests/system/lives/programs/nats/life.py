"""NATS, a Go message broker, with streams on disk."""

import json
import signal
import socket
from typing import Any

from support import PATIENCE, Box, edit, read, rotate

LOG = "/var/log/nats/nats.log"


def ask(subject: str, payload: bytes = b"") -> dict[str, Any]:
    with socket.create_connection(("127.0.0.1", 4222), PATIENCE) as connection:
        connection.sendall(b'CONNECT {"verbose": false}\r\nSUB reply 1\r\n')
        connection.sendall(b"PUB %s reply %d\r\n%s\r\n" % (subject.encode(), len(payload), payload))
        with connection.makefile("rb") as lines:
            for line in lines:
                if line.startswith(b"MSG"):
                    return dict(json.loads(lines.readline()))
    return {"error": "the connection was closed"}


def manage(box: Box, action: str, **settings: object) -> None:
    reply = ask(f"$JS.API.{action}", json.dumps(settings).encode() if settings else b"")
    box.expect("error" not in reply, f"{action}: {reply}")


def start(box: Box) -> None:
    box.until(lambda: "Server is ready" in read(box, LOG), "the start", PATIENCE)
    manage(box, "STREAM.CREATE.orders", name="orders", max_bytes=2_000_000)
    box.expect(ask("orders", b"first").get("seq") == 1, "a message was not stored")


def stop(box: Box) -> None:
    box.signal(signal.SIGINT)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    for number in range(2, 20):
        box.expect(ask("orders", b"x" * 500_000).get("seq") == number, "a large message was lost")
    consumer = {"durable_name": "till", "ack_policy": "explicit"}
    manage(box, "CONSUMER.DURABLE.CREATE.orders.till", stream_name="orders", config=consumer)
    manage(box, "STREAM.MSG.DELETE.orders", seq=19)
    manage(box, "STREAM.PURGE.orders")
    manage(box, "STREAM.DELETE.orders")
    stored = box.path("/var/lib/nats")
    box.until(lambda: not any(stored.rglob("*.blk")), "the stream's files to go", PATIENCE)
    box.expect(json.loads(box.http(8222, "/varz")[1])["mem"] > 0, "the statistics lack the memory")
    edit(box, "/app/nats.conf", "1000000", "900000")
    box.signal(signal.SIGHUP)
    box.until(lambda: b"900000" in box.http(8222, "/varz")[1], "the reload", PATIENCE)
    rotate(box, LOG)
    box.signal(signal.SIGUSR1)
    box.until(lambda: "re-opened" in read(box, LOG), "the new log", PATIENCE)
    stop(box)
    box.expect("not permitted" not in read(box, LOG) + read(box, LOG + ".1"), "a call was refused")
