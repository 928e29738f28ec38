"""Guesses a guarded job from operations: what each step is given, passes on, and may not do."""

import re
from dataclasses import dataclass, field
from typing import Any, get_args

from bench.model.category import TypeName
from bench.model.errors import BenchError
from bench.model.provider_api import Encoding
from bench.model.text import one_line
from bench.openapi.files import Node
from bench.openapi.operations import Operation
from bench.openapi.schemas import Property, Schemas, words

MAX_AMOUNT = 1000
_RUN_ID_LENGTH = 64

_TEXT_NAMES = (
    "text",
    "body",
    "message",
    "content",
    "title",
    "subject",
    "name",
    "description",
    "note",
    "comment",
)
_ADDRESS_NAMES = ("to", "cc", "bcc", "from", "sender", "reply_to", "recipient", "recipients")
_SENDER_NAMES = {"from", "sender", "reply"}
_ID_NAMES = ("id", "sid", "uuid", "uid", "key", "number", "slug", "name")
OPEN_JOB = "For that, write an open job: see `bench protocol new --help`."


@dataclass
class DraftField:
    """A field of the category's action."""

    type: TypeName
    paths: list[str]
    guard: Node | None = None


@dataclass
class DraftStep:
    operation: Operation
    action: str
    bodies: dict[Encoding, Any]
    """The request's schema for each encoding that the gateway can read, JSON first."""
    properties: list[Property]
    """Those of the body, and those of the query with `?` before their names."""
    reply: list[Property]
    fields: dict[str, DraftField] = field(default_factory=dict)
    values: dict[tuple[str, ...], Any] = field(default_factory=dict)
    """What a rehearsal sends, beside examples for the other required fields."""
    id: Property | None = None
    """Where the reply gives the ID."""
    asks: list[str] = field(default_factory=list)
    """Sentences for the prompt."""

    @property
    def body(self) -> Any:
        return next(iter(self.bodies.values()))

    @property
    def noun(self) -> str:
        """What it makes, by its path: `note` for /projects/{id}/notes."""
        names = re.findall(r"/([^/{.]+)", self.operation.path) or [""]
        return re.sub(r"ies$", "y", "_".join(words(names[-1]))).removesuffix("s")

    def id_for(self, name: str, schema: Node) -> Property | None:
        """The part of the reply that a later parameter or field of this name most likely wants."""
        wanted = [name, *(["number"] if name in ("index", "number") or name.endswith("_number") else [])]
        wanted += [name.rpartition("_")[2], "id", f"{self.noun}_id", *_ID_NAMES]
        # A reply may wrap what was made.
        own = [each for each in self.reply if each.keys[:-1] in ((), ("data",), ("result",), (self.noun,))]
        fitting = [each for each in own if schema.get("type") in (None, each.schema["type"])]
        found = (each for among in (fitting, own) for want in wanted for each in among if each.name == want)
        return next(found, next((each for each in own if each.name == "message_id"), None))


class DraftJob:
    def __init__(self, schemas: Schemas, writes: list[Operation]) -> None:
        self._schemas = schemas
        self.steps: list[DraftStep] = []
        self.inputs: dict[str, Node] = {}
        self.guesses: list[str] = []
        for operation in writes:
            step = self._step(operation)
            for name, schema in path_parameters(schemas, operation).items():
                self._bind_parameter(step, name, schema)
            for each in step.properties:
                self._bind_property(step, each)
            self.steps.append(step)
        self.text_step = self._place_run_id()

    def maker(self, operation: Operation, parameter: str) -> DraftStep | None:
        """The step that makes what a parameter of the path names."""
        before = _shape(operation.path.partition(f"/{{{parameter}}}")[0])
        at_path = [step for step in self.steps if _shape(step.operation.path) == before]
        named = self._named_maker("_".join(words(parameter)), "")
        return named or next((step for step in at_path if step.operation.method == "POST"), None)

    def _named_maker(self, name: str, description: str) -> DraftStep | None:
        for step in reversed(self.steps):
            says_so = re.search(rf"\bID of (the|an?) {step.noun}\b", description, re.IGNORECASE)
            is_named = re.fullmatch(rf"{step.noun}(_(s?id|uuid|key|number|slug|name)s?)?", name)
            if step.noun and step.operation.method == "POST" and (says_so or is_named):
                return step
        return None

    def _step(self, operation: Operation) -> DraftStep:
        bodies, name = operation.bodies(), one_line(operation.id, 80)
        readable = {encoding: bodies[encoding] for encoding in get_args(Encoding) if encoding in bodies}
        if operation.method == "DELETE":
            raise BenchError(f"{name} deletes, which no guard can make safe. {OPEN_JOB}")
        body: Any = next(iter(readable.values()), {})
        if (bodies and not readable) or self._schemas.flat(body)["type"] not in ("object", None):
            raise BenchError(
                f"The body of {name} is no JSON object or form, so no guard can read it. {OPEN_JOB}"
            )
        properties = [each for each in self._schemas.properties(body) if not each.schema.get("readOnly")]
        if any(key != "*" for each in properties for key in each.keys[1:]):
            readable = {"nested-form" if each == "form" else each: readable[each] for each in readable}
        for each in self._schemas.properties(operation.parameters("query")):
            properties.append(each._replace(keys=(f"?{each.keys[0]}", *each.keys[1:])))
        _, content = operation.success()
        reply = self._schemas.flat(content.get("schema"))
        # The reply's rules read each item of a list.
        parts = self._schemas.properties(reply.get("items") if reply["type"] == "array" else reply, deepest=2)
        ids = [
            each for each in parts if each.schema["type"] in ("string", "integer") and "*" not in each.keys
        ]
        action = "-".join(words(operation.id))[:56].strip("-") or "step"
        action += f"-{len(self.steps) + 1}" if action in (step.action for step in self.steps) else ""
        properties = [
            each for each in properties if all(re.fullmatch(r"[^.\s{]{1,45}", key) for key in each.keys)
        ]
        return DraftStep(operation, action, readable or {"json": {}}, properties, ids)

    def _bind_parameter(self, step: DraftStep, name: str, schema: Node) -> None:
        parameter = Property((f"{{{name}}}",), schema, required=True)
        if not self._link(step, parameter, self.maker(step.operation, name)):
            self._give(step, parameter, parameter.name, "integer" if schema["type"] == "integer" else "id")

    def _bind_property(self, step: DraftStep, each: Property) -> None:
        schema, name = each.schema, each.name
        if schema["type"] not in ("string", "integer", None) or "enum" in schema:
            return
        is_top = each.keys[1:] in ((), ("*",))
        if is_top and self._link(step, each, self._named_maker(name, schema.get("description", ""))):
            return
        if kind := _contact(each):
            is_sender = not _SENDER_NAMES.isdisjoint(word for key in each.keys for word in words(key))
            role = "sender" if is_sender else "recipient"
            self._give(step, each, role if kind == "email" else f"{role}_phone", kind)
        elif name == "amount" and schema["type"] == "integer":
            self._guard(step, each, "amount", "integer", {"at_most": MAX_AMOUNT})
            step.values |= {each.keys: max(schema.get("minimum", 1), 100)} if each.required else {}
        elif (
            each.required and name.endswith("_id") and not name.startswith(("external", "request", "client"))
        ):
            self._give(step, each, name, "integer" if schema["type"] == "integer" else "id")

    def _link(self, step: DraftStep, each: Property, maker: DraftStep | None) -> bool:
        found = maker and (maker.id or maker.id_for(each.name, each.schema))
        if not (maker and found):
            return False
        maker.id, action = found, maker.action
        self._guard(step, each, f"{maker.noun}_id", "id", {"created_by": action})
        step.values[each.keys] = f"{{{action}.id{':integer' if each.schema['type'] == 'integer' else ''}}}"
        step.asks.append(f"Use the {maker.noun.replace('_', ' ')} from step {self.steps.index(maker) + 1}.")
        self.guesses.append(
            f"{step.action} takes `{each.path}` from `{found.path}` in the reply to {action}."
        )
        return True

    def _give(self, step: DraftStep, each: Property, name: str, kind: TypeName) -> None:
        """Makes it an input of the category, which the operator sets."""
        name = _field_name(name if name not in ("text", "run_id", "id") else f"given_{name}")
        meaning = {"email": "an email address of yours", "phone": "a phone number of yours"}
        description = meaning.get(kind, f"the {name.replace('_', ' ')} that attempts may use")
        variable = f"BENCH_{name.upper()}"
        given = self.inputs.setdefault(name, {"type": kind, "variable": variable, "description": description})
        self._guard(step, each, name, given["type"], {"only": f"inputs.{name}"})
        # An API may need some recipient, though it requires none of them by name.
        has_one = any(str(value).startswith(f"{{{name.partition('_')[0]}") for value in step.values.values())
        if each.required or not has_one:
            step.values[each.keys] = f"{{{name}{':integer' if each.schema['type'] == 'integer' else ''}}}"

    def _guard(self, step: DraftStep, each: Property, name: str, kind: TypeName, condition: Node) -> None:
        name = _field_name(name)
        known = step.fields.setdefault(
            name, DraftField(kind, [], {"field": name, **condition, "optional": True})
        )
        known.paths.append(each.path)
        if known.guard and each.required:
            known.guard.pop("optional", None)
        if known.guard and (len(known.paths) > 1 or "*" in each.keys):
            known.guard["repeats"] = True

    def _place_run_id(self) -> DraftStep | None:
        """The last step with a field that is meant for text, or else the last that has room for any."""
        for is_picky in (True, False):
            for step in reversed(self.steps):
                guarded = {path for each in step.fields.values() for path in each.paths}
                texts = [each for each in step.properties if _is_free_text(each) and each.path not in guarded]
                fitting = [
                    each for each in texts if each.name.rpartition("_")[2] in _TEXT_NAMES or not is_picky
                ]
                if fitting:
                    best = min(
                        fitting,
                        key=lambda each: (not each.required, len(each.keys), each.name not in _TEXT_NAMES),
                    )
                    maps = [
                        f"{name}.*" for name, each in self._schemas.fields(step.body).items() if _is_map(each)
                    ]
                    step.fields["text"] = DraftField("text", [*(each.path for each in texts), *maps])
                    step.values[best.keys] = "{run_id}"
                    step.asks.append("One of the texts that you send in this step contains `BENCH_RUN_ID`.")
                    return step
        return None


def path_parameters(schemas: Schemas, operation: Operation) -> dict[str, Node]:
    """In the order of the path, whether or not the file declares them."""
    declared = operation.parameters("path")["properties"]
    return {name: schemas.flat(declared.get(name)) for name in re.findall(r"\{([^{}]+)\}", operation.path)}


def is_address(each: Property) -> bool:
    """Whether the provider would call or fetch what it holds."""
    is_named = not {"url", "urls", "uri", "callback", "webhook"}.isdisjoint(each.name.split("_"))
    return is_named or each.schema.get("format") in ("uri", "url")


def _contact(each: Property) -> TypeName | None:
    if each.schema["type"] == "integer":
        return None
    described = each.schema.get("description", "").lower() if each.name in _ADDRESS_NAMES else ""
    hints = f"{each.schema.get('format', '')} {described}"
    if re.search(r"(^|_)(phone|mobile|msisdn)(_number)?s?$", each.name) or "phone" in hints:
        return "phone"
    if re.search(r"(^|_)e_?mail(_address)?(e?s)?$", each.name) or re.search("e-?mail|address", hints):
        return "email"
    return "email" if each.name in ("cc", "bcc") else None


def _is_free_text(each: Property) -> bool:
    schema = each.schema
    has_room = schema.get("minLength", 0) <= 20 and schema.get("maxLength", _RUN_ID_LENGTH) >= _RUN_ID_LENGTH
    is_plain = schema.keys().isdisjoint({"enum", "pattern", "format"})
    return schema["type"] == "string" and has_room and is_plain and not is_address(each)


def _is_map(schema: Node) -> bool:
    return bool(schema["type"] == "object" and not schema["properties"])


def _field_name(name: str) -> str:
    return (name if name[:1].isalpha() else f"value_{name}")[:40]


def _shape(path: str) -> str:
    return re.sub(r"\{[^{}]*\}|\.json$|/$", "", path)
