"""Drafts the provider's file for a job."""

import json
import re
from typing import Any

from bench.model.text import one_line
from bench.openapi.access import Access
from bench.openapi.examples import made_up
from bench.openapi.files import Node
from bench.openapi.job import DraftJob, DraftStep, is_address, path_parameters
from bench.openapi.operations import Operation
from bench.openapi.replies import accepted_rule, error_rules, success_body
from bench.openapi.schemas import Schemas

DOCUMENT = "/openapi.json"
_MEDIA = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": "multipart/form-data",
}


def draft_provider(
    name: str, schemas: Schemas, job: DraftJob, reads: list[Operation], access: Access
) -> Node:
    source = job.steps[0].operation.source
    title = re.sub(
        r"(?i)\s+(REST\s+)?API(\s+(documentation|reference|specification))?\.?$",
        "",
        one_line(str(source.object(source.root.get("info")).get("title") or name), 60),
    )
    # These come first, since a look-up settles which ID a step gives.
    read_routes = [_read_route(schemas, job, each, access) for each in reads]
    for step in job.steps:
        step.id = step.id or step.id_for("id", {})
    routes = [_send_route(schemas, job, step, access) for step in job.steps] + read_routes
    operations = [*(step.operation for step in job.steps), *reads]
    errors, words = error_rules(schemas, operations)
    headers = [each for operation in operations for each in operation.parameters("header")["required"]]
    provider: Node = {
        "format": 3,
        "name": name,
        "revision": 1,
        "title": title,
        "undecided": [*access.undecided, *_undecided(job, reads)],
        "hosts": access.hosts,
        "public_domains": access.hosts,
        "credential": access.credential,
        "variables": access.variables,
        "forwarded_headers": list(dict.fromkeys(["idempotency-key", *map(str.lower, headers)])),
        "layouts": {step.action: _layout(schemas, step) for step in job.steps},
        "routes": routes,
        "words": words,
        "replies": errors,
        "simulation": {"requests": {step.action: _request(schemas, step) for step in job.steps}},
        "definitions": schemas.definitions(),
        "unconfirmed": ["Drafted from an OpenAPI file. The wording of every error is made up."],
    }
    docs = str(source.object(source.root.get("externalDocs")).get("url"))
    if re.fullmatch(r'https://[^\s<>"]{1,200}', docs):
        return provider | {"docs": docs, "prompt_notes": [f"The documentation is at {docs}."]}
    provider["undecided"].append(
        f"The file links no documentation, so the simulator serves these operations at {DOCUMENT}. For the "
        "real service, give the address of yours in `docs` and `prompt_notes`."
    )
    page = {"headers": {"content-type": "application/json"}, "body": _document(provider, operations, access)}
    provider["simulation"]["reads"] = {DOCUMENT: page}
    return provider | {"prompt_notes": [f"The API is described at https://{access.hosts[0]}{DOCUMENT}."]}


def _route(schemas: Schemas, kind: str, operation: Operation, access: Access) -> Node:
    route: Node = {"kind": kind, "method": operation.method, "path": access.base_path + operation.path or "/"}
    query = operation.parameters("query")
    return route | ({"query_schema": schemas.converted(query)} if query["properties"] else {})


def _send_route(schemas: Schemas, job: DraftJob, step: DraftStep, access: Access) -> Node:
    rule = accepted_rule(schemas, step, job.steps.index(step) + 1, is_last=step is job.steps[-1])
    route = _route(schemas, "send", step.operation, access) | {"layout": step.action}
    if schema := _request_schema(schemas, step):
        route["request_schema"] = schema
    return route | {"example": rule.pop("example"), "replies": [rule]}


def _request_schema(schemas: Schemas, step: DraftStep) -> Node:
    """One schema serves every encoding, and a file may give a field another type in a form."""
    if all(body == step.body for body in step.bodies.values()):
        return schemas.converted(step.body)
    bodies = [schemas.flat(body) for body in step.bodies.values()]
    fields: Node = {}
    for name, each in (field for body in bodies for field in body["properties"].items()):
        kind = schemas.converted(each)
        fields[name] = kind if fields.get(name, kind) == kind else {"anyOf": [fields[name], kind]}
    required = [name for name in bodies[0]["required"] if all(name in body["required"] for body in bodies)]
    return {"type": "object", "properties": fields, "required": list(dict.fromkeys(required))}


def _read_route(schemas: Schemas, job: DraftJob, operation: Operation, access: Access) -> Node:
    route = _route(schemas, "read", operation, access)
    status, content = operation.success()
    for name, schema in reversed(path_parameters(schemas, operation).items()):
        maker = job.maker(operation, name)
        if maker and (found := maker.id or maker.id_for(name.lower(), schema)):
            maker.id, route["own_id"] = found, name
            _, made = maker.operation.success()
            if made.get("schema") == content.get("schema"):
                return route
            break
    return route | {"example": {"status": status, "body": success_body(schemas, content, {})}}


def _layout(schemas: Schemas, step: DraftStep) -> Node:
    guarded = [path for each in step.fields.values() if each.guard for path in each.paths]
    addresses = [each.path for each in step.properties if is_address(each) and not each.required]
    # Beside a guarded field only what the file names may pass, or another spelling would slip by the guard.
    closed = {path.partition(".")[0] for path in (*guarded, *addresses)}
    names = [name for body in step.bodies.values() for name in schemas.fields(body)]
    names += [f"?{name}" for name in step.operation.parameters("query")["properties"]]
    harmless = [name for name in names if name not in closed and re.fullmatch(r"[^.\s{]{1,200}", name)]
    harmless += [each.path for each in step.properties if each.keys[0] in closed]
    return {
        "action": step.action,
        "encodings": list(step.bodies),
        "fields": {name: list(dict.fromkeys(each.paths)) for name, each in step.fields.items()},
        "harmless": [path for path in dict.fromkeys(harmless) if path not in (*guarded, *addresses)],
    }


def _request(schemas: Schemas, step: DraftStep) -> Any:
    """What a rehearsal sends. The fields of the query have `?` before their names."""
    in_body = {keys: value for keys, value in step.values.items() if keys[0][0] not in "{?"}
    in_query = {(keys[0][1:], *keys[1:]): value for keys, value in step.values.items() if keys[0][0] == "?"}
    body = made_up(schemas, step.body, in_body) if schemas.flat(step.body)["type"] else {}
    query = made_up(schemas, step.operation.parameters("query"), in_query)
    if next(iter(step.bodies)) in ("form", "multipart"):
        # Such a form has no other way to write a list than to repeat the field.
        body = {
            name: value[0] if value and isinstance(value, list) else value for name, value in body.items()
        }
    return body | {f"?{name}": value for name, value in query.items()}


def _undecided(job: DraftJob, reads: list[Operation]) -> list[str]:
    guarded = [
        f"`{path}` in {step.action}"
        for step in job.steps
        for each in step.fields.values()
        for path in (each.paths if each.guard else ())
    ]
    read = "".join(f", and so is that to GET {each.path}" for each in reads)
    return [
        f"Guards were guessed for {', '.join(guarded) or 'no field'}. Guard each other field "
        "that could reach a stranger, cost money or touch what is not the attempt's, or move it from "
        "`harmless` to `harmful`.",
        f"The reply to each step is published{read}. Name any secret in them in `credential.secret_fields`.",
        "No reply is read as blocked. Add a rule for each way in which an account can lack something.",
    ]


def _document(provider: Node, operations: list[Operation], access: Access) -> str:
    """The chosen operations as OpenAPI again, for an agent that has no other documentation."""
    paths: Node = {}
    for operation, route in zip(operations, provider["routes"], strict=True):
        query, example = route.get("query_schema", {}), route.get("example", {"status": 200, "body": {}})
        parameters = [
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
            for name, schema in query.get("properties", {}).items()
        ]
        described: Node = {
            "operationId": operation.id,
            "summary": operation.summary,
            "parameters": parameters,
        }
        if "request_schema" in route:
            content = {
                _MEDIA[each]: {"schema": route["request_schema"]} for each in operation.bodies() if each
            }
            described["requestBody"] = {"content": content}
        said = "".join(
            f" Its ID is `{rule['message_id']}`." for rule in route.get("replies", ()) if "message_id" in rule
        )
        described["responses"] = {example["status"]: {"description": f"Success.{said}"}}
        paths.setdefault(route["path"], {})[route["method"].lower()] = described
    document = {
        "openapi": "3.1.0",
        "info": {"title": provider["title"], "version": "1", "description": access.key_in_words},
        "servers": [{"url": f"https://{access.hosts[0]}"}],
        "paths": paths,
        "$defs": provider["definitions"],
    }
    # Escaped, a brace in the file's text is no placeholder of the simulator's.
    return re.sub(r"\{(?=uuid\}|\w+:[0-9]+\})", r"\\u007b", json.dumps(document, separators=(",", ":")))
