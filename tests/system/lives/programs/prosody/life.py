"""Prosody, a Lua chat server, with accounts, an archive and shared files on disk."""

import base64
import http.client
import re
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

from support import PATIENCE, Box, edit, read, rotate, serve_names

LOG = "/var/log/prosody/prosody.log"
XMPP = "urn:ietf:params:xml:ns:xmpp"
STREAM = (
    "<stream:stream to='localhost' version='1.0' xmlns='jabber:client'"
    " xmlns:stream='http://etherx.jabber.org/streams'>"
)


def talk(connection: socket.socket, text: str, awaited: str) -> str:
    """Send the text, and read until the reply matches the pattern."""
    connection.sendall(text.encode())
    reply = ""
    while not re.search(awaited, reply):
        if not (more := connection.recv(65536)):
            raise ConnectionError(f"closed before {awaited}: {reply}")
        reply += more.decode()
    return reply


def connect() -> socket.socket:
    plain = socket.create_connection(("127.0.0.1", 5222), PATIENCE)
    talk(plain, STREAM, "</stream:features>")
    talk(plain, f"<starttls xmlns='{XMPP}-tls'/>", "<proceed.*>")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    secure = context.wrap_socket(plain)
    talk(secure, STREAM, "</stream:features>")
    return secure


def ask(connection: socket.socket, query: str, kind: str = "set", to: str = "") -> str:
    address = f"to='{to}'" if to else ""
    stanza = f"<iq type='{kind}' id='q' {address}>{query}</iq>"
    reply = talk(connection, stanza, "<iq[^>]*/>|</iq>")
    if "type='result'" not in reply:
        raise ValueError(reply)
    return reply


def log_in(user: str) -> socket.socket:
    connection = connect()
    secret = base64.b64encode(f"\0{user}\0secret".encode()).decode()
    talk(connection, f"<auth xmlns='{XMPP}-sasl' mechanism='PLAIN'>{secret}</auth>", "<success")
    talk(connection, STREAM, "</stream:features>")
    ask(connection, f"<bind xmlns='{XMPP}-bind'/>")
    return connection


def message(to: str, text: str) -> str:
    return f"<message type='chat' to='{to}'><body>{text}</body></message>"


def ping(user: str) -> str:
    with log_in(user) as connection:
        return ask(connection, "<ping xmlns='urn:xmpp:ping'/>", "get", "localhost")


def transfer(method: str, path: str, body: bytes | None = None, token: str = "") -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", 5280, timeout=PATIENCE)
    connection.request(method, path, body, {"Authorization": f"Bearer {token}"} if token else {})
    return connection.getresponse().read()


def start(box: Box) -> None:
    box.until(lambda: ping("alice"), "port 5222", PATIENCE)
    with log_in("alice") as alice, log_in("bob") as bob:
        talk(bob, "<presence/>", "<presence")
        alice.sendall(message("bob@localhost", "hello").encode())
        talk(bob, "", "hello")


def stop(box: Box) -> None:
    box.signal(signal.SIGTERM)
    box.finish(PATIENCE)


def light(box: Box) -> None:
    start(box)
    stop(box)


def full(box: Box) -> None:
    serve_names({})
    start(box)
    with ThreadPoolExecutor(20) as crowd:
        list(crowd.map(ping, ["alice", "bob"] * 10))
    account = "<query xmlns='jabber:iq:register'>{}</query>"
    with connect() as guest:
        ask(guest, account.format("<username>carol</username><password>secret</password>"))
    with log_in("alice") as alice:
        alice.sendall(message("carol@localhost", "while you were out").encode())
        ask(alice, "<query xmlns='jabber:iq:roster'><item jid='bob@localhost'/></query>")
        history = ask(alice, "<query xmlns='urn:xmpp:mam:2'/>")
        box.expect("hello" in history, "the archive lacks a message")
        big = b"0123456789" * 300_000
        request = f"<request xmlns='urn:xmpp:http:upload:0' filename='big' size='{len(big)}'/>"
        slot = ask(alice, request, "get", "files.localhost")
        path, token = re.findall("/file_share/[^']+", slot)[0], re.findall("Bearer ([^<]+)", slot)
        transfer("PUT", path, big, token[0])
        box.expect(transfer("GET", path) == big, "a shared file differs")
        talk(alice, message("dave@missing.test", "hello"), "remote-server-not-found")
    with log_in("carol") as carol:
        talk(carol, "<presence/>", "while you were out")
        ask(carol, account.format("<remove/>"))
    stored = box.path("/var/lib/prosody")
    box.until(lambda: not any(stored.glob("*/accounts/carol*")), "an account to go", PATIENCE)
    rotate(box, LOG)
    room = 'Component "rooms.localhost" "muc"'
    edit(box, "/etc/prosody/prosody.cfg.lua", "-- more hosts", room)
    box.signal(signal.SIGHUP)
    box.until(lambda: ping("bob") and "bob@" in read(box, LOG), "the new log", PATIENCE)
    with socket.socket(socket.AF_UNIX) as shell:
        shell.settimeout(PATIENCE)
        shell.connect(str(stored / "prosody.sock"))
        shell.sendall(STREAM.replace("jabber:client", "xmpp:prosody.im/admin").encode())
        for command in ("host:activate('rooms.localhost')", "module:reload('tls')"):
            reply = talk(shell, f"<repl-input>{command}</repl-input>", "</repl-result>")
            box.expect("type='error'" not in reply, f"{command}: {reply}")
    with log_in("bob") as bob:
        join = "<presence to='hall@rooms.localhost/bob'><x xmlns='http://jabber.org/protocol/muc'/>"
        talk(bob, join + "</presence>", "code='201'")
    stop(box)
    logs = read(box, LOG) + read(box, LOG + ".1")
    for words in ("not permitted", "Permission denied", "Read-only", "not implemented"):
        box.expect(words not in logs, f"the log says {words}")
