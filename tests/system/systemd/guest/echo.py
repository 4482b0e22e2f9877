"""The mock peers: an echo on two ports of each given address, over TCP and UDP."""

import select
import socket
import sys


def bound(address: str, port: int, kind: socket.SocketKind) -> socket.socket:
    server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
    server.bind((address, port))
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


KINDS = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
servers = [
    bound(host, port, kind) for host in sys.argv[1:] for port in (8000, 8001) for kind in KINDS
]
while True:
    for ready in select.select(servers, [], [])[0]:
        if ready.type == socket.SOCK_DGRAM:
            ready.sendto(*ready.recvfrom(16))
        else:
            with ready.accept()[0] as client:
                client.sendall(client.recv(16))
