"""Appends each posted note to a file, and answers with all of them."""

import signal
import socketserver
import sys
from pathlib import Path

NOTES = Path("/data/notes/log")


class Notes(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        with NOTES.open("ab") as notes:
            notes.write(self.rfile.readline())
        self.wfile.write(NOTES.read_bytes())


signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
with socketserver.ThreadingTCPServer(("", 7000), Notes) as server:
    server.serve_forever()
