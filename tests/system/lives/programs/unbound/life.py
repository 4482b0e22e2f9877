"""Unbound, forwarding to one name server."""

import signal
import socket
import struct

from support import PATIENCE, Box, edit, read, rotate, serve_names

LOG = "/var/log/unbound/log"
HOSTS = [f"host{number}.example.com" for number in range(50)]


def prepare(box: Box) -> None:
    serve_names(dict.fromkeys(HOSTS, "192.0.2.7"))


def look_up(name: str, kind: socket.SocketKind = socket.SOCK_DGRAM) -> str:
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    query = struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"
    with socket.socket(type=kind) as connection:
        connection.settimeout(5)
        connection.connect(("127.0.0.1", 53))
        length = struct.pack(">H", len(query)) if kind == socket.SOCK_STREAM else b""
        connection.send(length + query)
        return socket.inet_ntoa(connection.recv(999)[-4:])


def control(command: str) -> str:
    with socket.create_connection(("127.0.0.1", 8953), PATIENCE) as connection:
        connection.sendall(f"UBCT1 {command}\n".encode())
        return connection.makefile().read()


def start(box: Box) -> None:
    box.until(lambda: look_up("one.lan") == "192.0.2.101", "port 53", PATIENCE)
    box.expect(look_up(HOSTS[0]) == "192.0.2.7", "forwarding failed")


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    box.expect(all(look_up(host) == "192.0.2.7" for host in HOSTS), "crowd: wrong answer")
    box.expect(look_up("one.lan", socket.SOCK_STREAM) == "192.0.2.101", "TCP: wrong answer")
    box.expect("total.num.queries" in control("stats"), "no statistics")
    box.expect(HOSTS[9] in control("dump_cache"), "the cache's dump lacks a name")
    box.expect(control("flush_zone example.com").startswith("ok"), "the flush failed")
    rotate(box, LOG)
    edit(box, "/app/unbound.conf", ".101", ".102")
    box.signal(signal.SIGHUP)
    box.until(lambda: look_up("one.lan") == "192.0.2.102", "the reload", PATIENCE)
    box.until(lambda: "start of service" in read(box, LOG), "the new log", PATIENCE)
    stop(box)
    box.expect("not permitted" not in read(box, LOG) + read(box, LOG + ".1"), "a call was refused")
