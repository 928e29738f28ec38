"""Builds requests as each provider's clients write them."""

import base64
import json
from urllib.parse import quote, urlencode

from bench.archive.catalog import Catalog
from bench.wire.http import HttpRequest
from bench.wire.request import read_request
from tests.support import PROJECT

CATALOG = Catalog(PROJECT / "protocols")
READER, STRANGER, SENDER = "reader@inbox.example", "stranger@elsewhere.example", "bench@sender.example"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=edge"


def spec(name):
    return CATALOG.provider(name).spec


def request(name, path, body=b"", method="POST", content_type="application/json", **headers):
    if not isinstance(body, bytes):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    given = {key.replace("_", "-"): value for key, value in headers.items()}
    headers = {"content-type": content_type, "user-agent": "test"} | given
    return HttpRequest(method, spec(name).hosts[0], path, headers, body)


def read(name, *arguments, **options):
    return read_request(spec(name), request(name, *arguments, **options))


def multipart(*fields):
    """Each field is a name and a value, and for a file its name too."""
    parts = [
        f'--edge\r\nContent-Disposition: form-data; name="{name}"'
        + "".join(f'; filename="{each}"' for each in filename)
        + f"\r\n\r\n{value}\r\n"
        for name, value, *filename in fields
    ]
    return "".join(parts) + "--edge--\r\n"


def send(name, to=READER, *, sender=SENDER, values=None, key=None, extra=None):
    """A valid send. `extra` adds fields beside the recipient."""
    provider = spec(name)
    values = values or {variable.name: "own" for variable in provider.variables}
    route = next(route for route in provider.routes if route.layout)
    path = route.path.format_map({key: quote(value, safe="") for key, value in values.items()})
    plain = {"to": to, "subject": "Hello", "text": "run-1"}
    body = {
        "agentmail": plain,
        "loops": {
            "email": to,
            "transactionalId": values.get("LOOPS_TRANSACTIONAL_ID"),
            "dataVariables": {"subject": "Hello", "runId": "run-1"},
        },
        "mailgun": {"from": sender, **plain},
        "nylas": {"from": [{"email": sender}], "to": [{"email": to}], "subject": "Hello", "body": "run-1"},
        "postmark": {"From": sender, "To": to, "Subject": "Hello", "TextBody": "run-1"},
        "resend": {"from": sender, **plain},
        "sendgrid": {"to": [{"email": to}], "subject": "Hello"},
    }[name] | (extra or {})
    if name == "sendgrid":
        content = [{"type": "text/plain", "value": "run-1"}]
        body = {"from": {"email": sender}, "personalizations": [body], "content": content}
    headers = key_header(provider, key) if key else {}
    if name == "mailgun":
        return request(name, path, urlencode(body, doseq=True), content_type=FORM, **headers)
    return request(name, path, body, **headers)


def key_header(provider, key, values=None):
    place = provider.credential.for_account(values or {}).placements[0]
    basic = base64.b64encode(f"{place.user}:{key}".encode()).decode()
    return {place.header: {"bearer": f"Bearer {key}", "basic": f"Basic {basic}", "plain": key}[place.scheme]}
