"""CPU time to read the largest and most awkward requests, and check their schemas.

Run as `python -m tests.perf.wire`.
"""

import gzip
import sys
import time

from bench.simulator.schemas import schema_errors
from bench.wire.http import MAX_REQUEST_BYTES
from bench.wire.request import read_request
from tests.wire.requests import FORM, MULTIPART, READER, multipart, request, send, spec

TARGET_SECONDS = 5
SIZE = MAX_REQUEST_BYTES - 1000
MAILGUN = "/v3/sender.example/messages"


def resend(**fields):
    return "resend", request("resend", "/emails", {"to": READER, **fields})


def form(body):
    return "mailgun", request("mailgun", MAILGUN, body, content_type=FORM)


def mime(text):
    body = multipart(("to", READER), ("message", text, "m.eml"))
    return "mailgun", request("mailgun", f"{MAILGUN}.mime", body, content_type=MULTIPART)


def stripe(body):
    return "stripe", request("stripe", "/v1/payment_intents", body, content_type=FORM)


def cases():
    yield "plain send", ("resend", send("resend"))
    yield "large text", resend(text="x" * SIZE)
    yield "many objects", resend(text=[{}] * (SIZE // 4))
    yield "many valid tags", resend(tags=[{"name": "a", "value": "b"}] * (SIZE // 30))
    yield "many names", resend(cc=["A <a@b.c>," * 390] * 16)
    yield "long comments", resend(cc=["a@b.c" + " (x)" * 990] * 16)
    bomb = gzip.compress(b"0" * 200_000_000, 1)
    yield "gzip bomb", ("resend", request("resend", "/emails", bomb, content_encoding="gzip"))
    yield "form of semicolons", form("text=" + "".join(f";{n}=" for n in range(SIZE // 8)))
    yield "form of escapes", form("text=" + "%41" * (SIZE // 3))
    yield "call of brackets", stripe("&".join(f"a{n}" + "[b]" * 64 + "=1" for n in range(1999)))
    under_a_long_key = {"k" * (SIZE // 2): [1] * 1999}
    yield "call under a long key", ("square", request("square", "/v2/payments", under_a_long_key))
    yield "call of nulls", ("square", request("square", "/v2/payments", {"a": [None] * (SIZE // 6)}))
    yield "MIME of blank lines", mime("Subject: a\n" + "\n" * SIZE)
    yield "MIME of headers", mime("A: b\n" * (SIZE // 5))
    yield "MIME of subjects", mime(("Subject: " + "=?utf-8?q?a?= " * 140 + "\n") * (SIZE // 2000))
    yield "MIME of parts", mime("Content-Type: multipart/mixed; boundary=b\n\n" + "--b\n\n" * 49_000)
    nested = "".join(f"Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n" for n in range(90))
    yield "MIME of nested parts", mime(nested + "\n" + "a\n" * 90_000)


def main():
    slowest = 0
    for name, (provider, sent) in cases():
        loaded = spec(provider)
        start = time.process_time()
        reading = read_request(loaded, sent)
        schema_errors(loaded, sent, 1)
        seconds = time.process_time() - start
        slowest = max(slowest, seconds)
        print(f"{name:<22} {seconds:6.3f} s  {'unreadable' if reading.unreadable else 'read'}", flush=True)
    print(f"Slowest: {slowest:.2f} s; target {TARGET_SECONDS} s")
    return slowest > TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
