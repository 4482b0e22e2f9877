"""A daemon that starts as root, serves on TCP and a Unix socket, and tries what a client names.

GET /tcp/HOST/PORT, /udp/HOST/PORT, /lookup/NAME, /write/PATH and /priority answer "yes" or "no".
GET /reloads counts SIGHUPs.
"""

import contextlib
import os
import select
import signal
import socket
import sys

PORT = 8700
SOCKET = "/tmp/probe.sock"
USER = 990
PATIENCE = 20

reloads: list[int] = []


def reach(protocol: str, host: str, port: str) -> None:
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    family, _, _, _, address = socket.getaddrinfo(host.encode(), int(port), type=kind)[0]
    with socket.socket(family, kind) as peer:
        peer.settimeout(PATIENCE)
        peer.connect(address)
        peer.send(b"hello")
        if peer.recv(5) != b"hello":
            raise ConnectionError


def answer(path: str) -> str:
    try:
        match path.split("/")[1:]:
            case ["reloads"]:
                return str(len(reloads))
            case ["memory-file"]:
                os.close(os.memfd_create("probe"))
            case ["write", *names]:
                os.close(os.open("/" + "/".join(names), os.O_WRONLY | os.O_CREAT))
            case ["lookup", name]:
                socket.getaddrinfo(name.encode(), None)
            case [protocol, host, port]:
                reach(protocol, host, port)
    except OSError:
        return "no"
    return "yes"


def listen() -> list[socket.socket]:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(SOCKET)
    local = socket.socket(socket.AF_UNIX)
    local.bind(SOCKET)
    local.listen()
    return [local, socket.create_server(("", PORT))]


def main() -> None:
    signal.signal(signal.SIGHUP, lambda number, _: reloads.append(number))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with open("/run/probe/probe.pid", "wb") as pid_file:
        pid_file.write(b"%d\n" % os.getpid())
    listeners = listen()
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    while True:
        for listener in select.select(listeners, [], [])[0]:
            with listener.accept()[0] as client:
                path = client.recv(1024).split()[1].decode()
                client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + answer(path).encode())


main()
