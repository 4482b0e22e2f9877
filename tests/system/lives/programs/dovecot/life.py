"""Dovecot, an IMAP server of many small processes, with Debian's mbox layout."""

import base64
import imaplib
import json
import os
import signal
import smtplib
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from support import PATIENCE, Box, edit, read, rotate

LOG = "/var/log/dovecot.log"
NOTE = b"Subject: note\r\n\r\nhello\r\n"


def connect() -> imaplib.IMAP4:
    return imaplib.IMAP4("127.0.0.1", timeout=PATIENCE)


def log_in(user: str) -> imaplib.IMAP4:
    client = connect()
    client.starttls()
    client.login(user, "secret")
    client.select()
    return client


def count(user: str, folder: str = "INBOX") -> int:
    with log_in(user) as client:
        return int(client.select(folder)[1][0] or 0)


def deliver(user: str, message: bytes) -> None:
    with smtplib.LMTP("127.0.0.1", 24, "localhost", timeout=PATIENCE) as client:
        client.sendmail("carol@localhost", f"{user}@localhost", message)


def manage(box: Box, command: str, **settings: object) -> None:
    headers = {
        "Authorization": "Basic " + base64.b64encode(b"doveadm:secret").decode(),
        "Content-Type": "application/json",
    }
    body = json.dumps([[command, settings, "tag"]]).encode()
    request = urllib.request.Request("http://127.0.0.1:8080/doveadm/v1", body, headers)
    reply = json.load(urllib.request.urlopen(request, timeout=PATIENCE))
    box.expect(reply[0][0] == "doveadmResponse", f"{command}: {reply}")


def start(box: Box) -> None:
    box.until(lambda: connect().logout(), "port 143", PATIENCE)
    deliver("alice", NOTE)
    with log_in("alice") as client:
        box.expect("hello" in str(client.fetch("1", "(BODY[])")), "a small message was lost")


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    text = (b"x" * 70 + b"\r\n") * 30_000
    with log_in("bob") as client:
        client.send(b"wait IDLE\r\n")
        client.readline()
        deliver("bob", NOTE + text)
        box.expect(b"1 EXISTS" in client.readline(), "a waiting client was not told of mail")
        client.send(b"DONE\r\n")
        box.until(lambda: client.readline().startswith(b"wait OK"), "the end of IDLE", PATIENCE)
        part = client.fetch("1", "(BODY[])")[1][0]
        box.expect(isinstance(part, tuple) and text in part[1], "a large message differs")
        steps = [
            client.create("Work"),
            client.subscribe("Work"),
            client.append("Work", "", '"01-Jan-2020 00:00:00 +0000"', NOTE + text),
            client.copy("1", "Work"),
            client.store("1", "+FLAGS", r"\Deleted"),
            client.expunge(),
            client.rename("Work", "Archive/Work"),
            client.create("Junk"),
            client.delete("Junk"),
        ]
        box.expect(all(step[0] == "OK" for step in steps), f"filing mail: {steps}")
    box.expect((count("bob"), count("bob", "Archive/Work")) == (0, 2), "mail was misfiled")
    with ThreadPoolExecutor(8) as crowd:
        box.expect(set(crowd.map(count, ["alice"] * 8)) == {1}, "crowd: wrong count")
    manage(box, "forceResync", user="bob", mailboxMask="INBOX")
    manage(box, "expunge", user="bob", query=["mailbox", "Archive/Work", "before", "2021-01-01"])
    box.expect(count("bob", "Archive/Work") == 1, "old mail was not removed")
    worker = subprocess.check_output(["pgrep", "-P", str(box.pid()), "-ox", "auth"])
    os.kill(int(worker), signal.SIGKILL)
    box.until(lambda: "killed with signal 9" in read(box, LOG), "word of the death", PATIENCE)
    box.expect(count("alice") == 1, "no login after a worker's death")
    rotate(box, LOG)
    box.signal(signal.SIGUSR1)
    box.until(lambda: count("alice") and "Login" in read(box, LOG), "the new log", PATIENCE)
    edit(box, "/etc/dovecot/dovecot.conf", "first", "second")
    box.signal(signal.SIGHUP)
    box.until(lambda: "SIGHUP" in read(box, LOG), "word of the reload", PATIENCE)
    box.until(lambda: b"second" in connect().welcome, "the reload", PATIENCE)
    deliver("alice", NOTE)
    box.expect(count("alice") == 2, "no delivery after the reload")
    stop(box)
    logs = read(box, LOG) + read(box, LOG + ".1")
    for words in ("not permitted", "Permission denied", "Read-only", "not implemented"):
        box.expect(words not in logs, f"the log says {words}")
