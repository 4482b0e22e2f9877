"""etcd, a Go key-value store, asked through its JSON gateway."""

import base64
import http.client
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from support import PATIENCE, Box

MEMBER = "/var/lib/etcd/default/member"


def send(path: str, **fields: object) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", 2379, timeout=PATIENCE)
    body = json.dumps(fields, default=lambda raw: base64.b64encode(raw).decode())
    connection.request("POST", f"/v3/{path}", body)
    return connection.getresponse()


def ask(box: Box, path: str, **fields: object) -> dict[str, Any]:
    reply = dict(json.load(send(path, **fields)))
    box.expect("error" not in reply, f"{path}: {reply}")
    return reply


def get(box: Box, key: bytes) -> bytes | None:
    found = ask(box, "kv/range", key=key).get("kvs")
    return base64.b64decode(found[0]["value"]) if found else None


def start(box: Box) -> None:
    box.until(lambda: b"true" in box.http(2379, "/health")[1], "port 2379", PATIENCE)
    ask(box, "kv/put", key=b"note", value=b"hello")
    box.expect(get(box, b"note") == b"hello", "a small value was lost")


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    try:
        box.finish(PATIENCE)
    except Exception as error:
        # Unless it is process 1, etcd ends a clean stop by sending itself the signal again.
        box.expect(str(error) == "exit status 143", str(error))


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    start(box)
    lease = ask(box, "lease/grant", TTL=2)["ID"]
    ask(box, "kv/put", key=b"lock", value=b"mine", lease=lease)
    watch = send("watch", create_request={"key": b"note"})
    watch.readline()
    ask(box, "kv/put", key=b"note", value=b"changed")
    box.expect(b"events" in watch.readline(), "a watcher was not told")
    watch.close()
    with ThreadPoolExecutor(20) as crowd:
        list(crowd.map(lambda n: ask(box, "kv/put", key=b"%d" % n, value=b"v"), range(120)))
    member = box.path(MEMBER)
    box.until(lambda: any(member.glob("snap/*.snap")), "a snapshot of the log", PATIENCE)
    # The log moves on to a new file after 64 MB.
    big = b"x" * 1_400_000
    for _ in range(47):
        revision = ask(box, "kv/put", key=b"big", value=big)["header"]["revision"]
    box.until(lambda: len(list(member.glob("wal/*.wal"))) > 1, "a second log file", PATIENCE)
    ask(box, "kv/compaction", revision=revision, physical=True)
    ask(box, "maintenance/defragment")
    box.expect((member / "snap/db").stat().st_size < 10_000_000, "the store did not shrink")
    box.expect(get(box, b"big") == big, "a large value differs")
    parts = [json.loads(line)["result"]["blob"] for line in send("maintenance/snapshot")]
    box.expect(b"changed" in b"".join(map(base64.b64decode, parts)), "the backup lacks a value")
    box.until(lambda: get(box, b"lock") is None, "a lease to end", PATIENCE)
    ask(box, "auth/user/add", name="root", password="secret")
    box.expect(ask(box, "auth/user/list")["users"] == ["root"], "a user was not added")
    metrics = box.http(2379, "/metrics")[1]
    box.expect(b"process_open_fds" in metrics, "the metrics lack the open files")
    stop(box)
    box.expect("not permitted" not in box.output, "a call was refused")
