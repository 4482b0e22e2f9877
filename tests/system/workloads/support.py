"""What the checks share: the type of the rig's box, a name server, and acts on files."""

from __future__ import annotations

import socket
import struct
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

# How many seconds a life waits for anything, so that a busy machine fails none.
PATIENCE = 30


class Box(Protocol):
    """The running container, as the rig hands it to `prepare` and `drive`."""

    @property
    def output(self) -> str: ...
    def path(self, inside: str) -> Path: ...
    def expect(self, ok: object, why: str) -> None: ...
    def until(self, test: Callable[[], object], what: str, seconds: int = 10) -> object: ...
    def pid(self) -> int: ...
    def signal(self, number: int) -> None: ...
    def finish(self, seconds: int = 15) -> None: ...
    def http(self, port: int, path: str, body: bytes | None = None) -> tuple[int, bytes]: ...
    def serve(self, address: str, port: int) -> list[str]: ...


def answer(query: bytes, addresses: dict[str, str]) -> bytes:
    """The reply to one question: an A record, no records for another type, or NXDOMAIN."""
    labels, at = [], 12
    while length := query[at]:
        labels.append(query[at + 1 : at + 1 + length].decode())
        at += length + 1
    address = addresses.get(".".join(labels))
    record = b""
    if address and query[at + 1 : at + 3] == b"\0\1":
        record = struct.pack(">HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
    header = struct.pack(">HHHHH", 0x8180 if address else 0x8183, 1, bool(record), 0, 0)
    return query[:2] + header + query[12 : at + 5] + record


def serve_names(addresses: dict[str, str]) -> None:
    """Answer at the rig's resolver address, which exists only in its network namespace."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind(("192.0.2.53", 53))

    def respond() -> None:
        while True:
            query, client = server.recvfrom(512)
            server.sendto(answer(query, addresses), client)

    threading.Thread(target=respond, daemon=True).start()


def read(box: Box, path: str) -> str:
    return box.path(path).read_text(errors="replace")


def edit(box: Box, path: str, old: str, new: str) -> None:
    box.expect(old in read(box, path), f"{path} lacks {old}")
    box.path(path).write_text(read(box, path).replace(old, new))


def rotate(box: Box, path: str) -> None:
    """Move a log aside, as logrotate does with `nocreate`."""
    box.path(path).rename(box.path(path + ".1"))
