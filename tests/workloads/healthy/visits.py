"""What one client does, by protocol. The keys are a fixed set, so no server's data outgrows it."""

import base64
import itertools
import json
import socket
import struct

from harness import output_of, wait_until

from ..databases import PostgreSQL
from ..sphinx import SphinxClient
from ..web import WebServer

KEYS = 500
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, KEYS + 1)))


def key(generator):
    """A few are popular and most are rare, so caches take long to fill."""
    return generator.choices(range(KEYS), cum_weights=_WEIGHTS)[0]


def value(generator):
    return b"v" * generator.randrange(20, 2000)


def receive(client, expected):
    """Reads until `expected` has come."""
    received = b""
    while expected not in received:
        part = client.recv(65536)
        assert part, f"got {received} instead of {expected}"
        received += part


def converse(server, *turns):
    """Each turn is what to send, and what the answer must hold."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
        for request, expected in turns:
            client.sendall(request)
            receive(client, expected)


def echo(server, generator):
    with WebServer.connect(server) as connection:
        for number in (key(generator) for _ in range(4)):
            assert WebServer.get(connection, f"/echo/{number}") == str(number)


def echo_by_proxy(server, generator):
    number = str(key(generator))
    with WebServer.connect(server) as connection:
        address = f"http://127.0.0.1:{server.backend.port}/echo/{number}"
        assert WebServer.get(connection, address) == number


def fastcgi(server, generator):
    def record(kind, body=b""):
        return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body

    begin, parameters, body = 1, 4, 5
    number = str(key(generator))
    variables = {
        "SCRIPT_FILENAME": str(server.folder / "echo.php"),
        "REQUEST_METHOD": "GET",
        "QUERY_STRING": f"text={number}",
    }
    pairs = b"".join(bytes([len(k), len(v)]) + (k + v).encode() for k, v in variables.items())
    request = record(begin, struct.pack(">H6x", 1)) + record(parameters, pairs)
    with server.connect() as client:
        client.sendall(request + record(parameters) + record(body))
        receive(client, f'"text":"{number}"'.encode())


def dns(server, generator):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(60)
        client.connect(("127.0.0.1", server.port))
        for name in (b"host%d" % key(generator) for _ in range(5)):
            question = bytes([len(name)]) + name + b"\4test\0" + struct.pack(">HH", 1, 1)
            client.send(struct.pack(">6H", 1, 0x100, 1, 0, 0, 0) + question)
            assert client.recv(512).endswith(socket.inet_aton("127.0.0.7"))


def mqtt(server, generator):
    def packet(kind, body):
        return bytes([kind, len(body)]) + body

    def text(words):
        return struct.pack(">H", len(words)) + words

    topic = text(b"sensors/%d" % key(generator))
    reading = packet(0x30, topic + value(generator)[:100])
    converse(
        server,
        (packet(0x10, text(b"MQTT") + b"\4\2\0\x3c" + text(b"visitor")), b"\x20\2\0\0"),
        (packet(0x82, b"\0\1" + topic + b"\0"), b"\x90\3\0\1\0"),
        *[(reading, reading)] * 5,
        (packet(0xE0, b""), b""),
    )


def nats(server, generator):
    subject, body = b"sensors.%d" % key(generator), value(generator)
    publish = b"PUB %s %d\r\n%s\r\n" % (subject, len(body), body)
    subscribe = b'CONNECT {"verbose":false}\r\nSUB %s 1\r\nPING\r\n' % subject
    converse(server, (subscribe, b"PONG"), *[(publish, body)] * 5)


def beanstalk(server, generator):
    with server.connect() as client, client.makefile("rb") as replies:
        for body in (value(generator) for _ in range(3)):
            client.sendall(b"put 0 0 60 %d\r\n%s\r\nreserve\r\n" % (len(body), body))
            _, reserved, job = (replies.readline() for _ in range(3))
            client.sendall(b"delete %s\r\n" % reserved.split()[1])
            assert (job.strip(), replies.readline()) == (body, b"DELETED\r\n")


def memcache(server, generator):
    def turn(number, body):
        return b"set k%d 0 20 %d\r\n%s\r\nget k%d\r\n" % (number, len(body), body, number), b"END"

    converse(server, *(turn(key(generator), value(generator)) for _ in range(5)))


def redis(server, generator):
    def turn(number, body):
        return b"SET k%d %s EX 20\r\nGET k%d\r\n" % (number, body, number), body

    recent = b"LPUSH recent %d\r\nLTRIM recent 0 49\r\n" % key(generator), b"+OK"
    converse(server, recent, *(turn(key(generator), value(generator)) for _ in range(5)))


def syslog(server, generator):
    line = b"<14>Jan  1 00:00:00 host app%d: %f\n" % (key(generator), generator.random())
    converse(server, (line * 5, b""))
    log = server.folder / "messages"
    wait_until(lambda: log.exists() and line.split()[-1] in log.read_bytes(), "the line")


def ldap(server, generator):
    number = key(generator)
    address = "-x", "-H", f"ldap://127.0.0.1:{server.port}"
    found = output_of("ldapsearch", *address, "-b", "o=test", f"(cn=user{number})", "sn")
    assert f"sn: {number}\n" in found


def etcd(server, generator):
    name, body = (base64.b64encode(b).decode() for b in (b"%d" % key(generator), value(generator)))
    with WebServer.connect(server) as connection:
        for path, request in ("put", {"key": name, "value": body}), ("range", {"key": name}):
            connection.request("POST", f"/v3/kv/{path}", json.dumps(request))
            answer = connection.getresponse().read().decode()
    assert body in answer, answer


def promql(server, generator):
    query = generator.choice(["up", "rate(go_memstats_mallocs_total%5B1m%5D)"])
    wait_until(lambda: "Server is ready" in server.process.stderr, "Prometheus's storage")
    with WebServer.connect(server) as connection:
        assert '"success"' in WebServer.get(connection, f"/api/v1/query?query={query}")


def sql(server, generator, ask=None):
    number, body = key(generator), value(generator).decode()
    rows = (ask or server.ask)(
        "CREATE TABLE IF NOT EXISTS docs (id int PRIMARY KEY, body varchar(2000));"
        f"DELETE FROM docs WHERE id = {number}; INSERT INTO docs VALUES ({number}, '{body}');"
        f"SELECT body FROM docs WHERE id >= {number} ORDER BY id LIMIT 5"
    )
    assert body in rows.split()


def psql(conninfo):
    """As `sql`, with PostgreSQL's client."""

    def visit(server, generator):
        client = PostgreSQL.PROGRAMS / "psql", "-XAtq", server.fill(conninfo), "-c"
        sql(server, generator, lambda statements: output_of(*client, statements))

    return visit


def groonga(server, generator):
    server.request(None, key(generator))


def sphinx(server, generator):
    number, body = key(generator) + 1, " ".join(f"w{key(generator)}" for _ in range(60))
    with SphinxClient(server.port, []) as client:
        client.ask(f"REPLACE INTO live (id, body, shelf) VALUES ({number}, '{body}', 1)")
        assert client.ask(f"SELECT id FROM docs WHERE MATCH('w{key(generator)}') LIMIT 10")
