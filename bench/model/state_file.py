"""An open job's state file: the requests that seed a server, read its state back, and clean up."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from pydantic import AfterValidator, Field, JsonValue, StringConstraints

from bench.model.base import Format, HandWritten, NoBoolean, Stored, matching
from bench.model.provider import Provider

# Other words in braces are left alone, since GraphQL is full of them.
PLACEHOLDER = re.compile(r"\{(seed|secret|n|_?[A-Z][A-Z0-9_]*)\}")
MOST_REQUESTS = 2000

Values = Mapping[str, JsonValue]
"""The value of each placeholder, by name."""
Place = tuple[str | int, ...]
"""The keys that lead to a part of the file."""

_QUOTED_OR_PLACEHOLDER = re.compile(rf"""(['"`])(?:\\.|(?!\1)[^\\])*\1|{PLACEHOLDER.pattern}""")
_PARTS_OF_A_REPLY = ("status", "headers", "body")
# In these nodes of an expression, all children but the first see what the first gave.
_CHAINS = ("subexpression", "index_expression", "projection", "filter_projection", "value_projection", "pipe")
_RESERVED = re.compile(r"PATH|HOME|TMPDIR|CI|BENCH_RUN_ID|(?:NODE|PYTHON|LD|SSL)_\w+")


def as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def filled(text: str, values: Values) -> str:
    return PLACEHOLDER.sub(lambda slot: as_text(values[slot[1]]), text)


def filled_expression(expression: str, values: Values) -> str:
    """Each value goes in as a literal, so that no quote in it can change the expression."""

    def fill(token: re.Match[str]) -> str:
        text = token[0]
        if not PLACEHOLDER.search(text):
            return text
        if text[0] == "{":
            value = json.dumps(values[text[1:-1]])
        elif text[0] == "'":
            value = json.dumps(filled(text[1:-1].replace("\\'", "'"), values))
        else:  # JSON in backticks, or a field's name in double quotes.
            escaped = {name: json.dumps(as_text(each))[1:-1] for name, each in values.items()}
            return filled(text, {name: each.replace("`", "\\u0060") for name, each in escaped.items()})
        return "`" + value.replace("`", "\\u0060") + "`"

    return _QUOTED_OR_PLACEHOLDER.sub(fill, expression)


def _expression(text: str) -> str:
    try:
        tree = jmespath.compile(filled_expression(text, dict.fromkeys(PLACEHOLDER.findall(text), 0))).parsed
    except (JMESPathError, RecursionError) as error:
        raise ValueError(
            f"this is not JMESPath ({str(error).splitlines()[0].removesuffix(', for expression:')}). "
            "Write numbers as `1`, with the backticks, and text as 'open'"
        ) from error
    if re.search(r'headers\."?[\w-]*[A-Z]', text):
        raise ValueError('write a header\'s name in small letters, as in headers."x-total-count"')
    for node, sees_reply in _nodes(tree):
        _check_node(node, sees_reply=sees_reply)
    return text


def reads_status(expression: str, values: Values) -> bool:
    """Whether it looks at the reply's own status, and not only at some field of that name."""
    nodes = _nodes(jmespath.compile(filled_expression(expression, values)).parsed)
    return any(
        sees_reply and node["type"] == "field" and node["value"] == "status" for node, sees_reply in nodes
    )


def _nodes(node: Any, *, sees_reply: bool = True) -> Iterator[tuple[Any, bool]]:
    """Each node of an expression, and whether it is applied to the whole reply."""
    yield node, sees_reply
    for index, child in enumerate(each for each in node["children"] if isinstance(each, dict)):
        is_inner = node["type"] == "expref" or (index and node["type"] in _CHAINS)
        yield from _nodes(child, sees_reply=sees_reply and not is_inner)


def _check_node(node: Any, *, sees_reply: bool) -> None:
    """JMESPath reads an unknown name as null, so a slip would pass or fail in silence."""
    kind, name = node["type"], node.get("value")
    if kind == "function_expression" and name not in Functions.FUNCTION_TABLE:
        raise ValueError(f"JMESPath has no function {name}")
    if kind in _CHAINS and kind != "pipe" and node["children"][0]["type"] == "not_expression":
        raise ValueError("`!` binds only to the first name. Add brackets, as in !(body.archived)")
    if kind == "field" and sees_reply and name not in _PARTS_OF_A_REPLY:
        raise ValueError(
            f"a reply has only status, headers and body. Write body.{name} for a field, or '{name}' for text"
        )


Expression = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_expression)]
"""JMESPath over a reply's `status`, `headers` and `body`."""
KeptName = Annotated[
    str,
    matching(r"^_?[A-Z][A-Z0-9_]*$", "use capitals, digits and underscores, as in PROJECT_ID", max_length=64),
]


class StateRequest(HandWritten):
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    path: Annotated[str, matching(r"^/[^\x00-\x1f]*$", "start it with /, and leave out the host")]
    """From `/`, with any query."""
    headers: dict[str, str] = Field(default_factory=dict)
    """An `authorization` header is sent in place of the operator's key."""
    basic: str | None = None
    """`USER:PASSWORD`, sent in place of the operator's key."""
    body: JsonValue = None
    """Sent as JSON. Under a content type that is not JSON, a string is sent as it is."""
    keep: dict[KeptName, Expression] = Field(default_factory=dict)
    """Placeholders for later requests. Those of `setup` without a leading `_` are the agent's variables."""
    until: Expression | None = None
    """The request is repeated until this holds."""
    seconds: Annotated[int, NoBoolean] = Field(default=30, ge=1, le=600)
    """How long `until` may take."""

    def placeholders(self, *fields: str) -> set[str]:
        """Those in the fields, or by default in all."""
        return set(PLACEHOLDER.findall(self.model_dump_json(include=set(fields) or None, exclude={"label"})))


class SeedRequest(StateRequest):
    repeat: Annotated[int, NoBoolean] = Field(default=1, ge=1, le=MOST_REQUESTS)
    """How often to send it. `setup` and `teardown` may each make 2,000 requests."""


class StateExpectation(StateRequest):
    label: str = Field(min_length=1, max_length=200)
    """A few words for its failure, such as "Issues left open"."""
    holds: Expression
    """What must be true of the reply."""


class StateFile(Stored):
    format: Format = 3
    setup: tuple[SeedRequest, ...] = ()
    """Makes one seed."""
    expect: tuple[StateExpectation, ...] = Field(min_length=1, max_length=100)
    """Reads the state back, after the program has run."""
    teardown: tuple[SeedRequest, ...] = ()
    """Removes the seed. A request is left out if it needs a value that was never kept."""

    @property
    def variables(self) -> list[str]:
        """The names of what the agent is given."""
        return list(dict.fromkeys(name for each in self.setup for name in each.keep if name[0] != "_"))

    def restricts(self, provider: Provider) -> bool:
        """Whether the agent acts with a key that the seed made, in place of the operator's."""
        return provider.credential.variable in self.variables

    def mistakes(self) -> Iterator[tuple[Place, str]]:
        """Those that no single field shows."""
        seeded = {"seed", "secret", *(name for each in self.setup for name in each.keep)}
        for part in ("setup", "expect", "teardown"):
            known, count = {"seed", "secret"} if part == "setup" else set(seeded), 0
            for index, request in enumerate(getattr(self, part)):
                counts = set() if part == "expect" else {"n"}
                for field in sorted(request.model_fields_set):
                    for name in sorted(request.placeholders(field) - known - counts):
                        yield (part, index, field), f"{{{name}}} is not kept by an earlier request"
                    if field in ("path", "keep", "holds") and "secret" in request.placeholders(field):
                        yield (part, index, field), "{secret} would be published. Send it in a body or header"
                if stray := re.search(r"\{\w+\}", PLACEHOLDER.sub("", request.path)):
                    yield (part, index, "path"), f"{stray[0]} is no placeholder. Kept names are in capitals"
                for name in filter(_RESERVED.fullmatch, request.keep):
                    yield (part, index, "keep"), f"the sandbox needs {name} itself. Choose another name"
                if (count := count + getattr(request, "repeat", 1)) > MOST_REQUESTS:
                    yield (part, index), f"`{part}` makes over {MOST_REQUESTS:,} requests"
                known |= request.keep.keys()
