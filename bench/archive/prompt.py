"""Fills a protocol's prompt for one attempt."""

from functools import cache

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from bench.archive.catalog import ProtocolEntry
from bench.model.errors import BenchError
from bench.model.provider import Provider


def render_prompt(protocol: ProtocolEntry, provider: Provider, run_id: str, recipient: str) -> str:
    limits = protocol.spec.limits
    slots = {
        "provider": provider.title,
        "provider_id": provider.name,
        "credential": provider.credential.variable,
        "account_variables": [variable.name for variable in provider.variables],
        "template_variables": provider.template_variables,
        "recipient": recipient,
        "subject": protocol.spec.subject(run_id),
        "minutes": f"{limits.seconds / 60:g}",
        "turns": limits.turns,
        "test_seconds": limits.test_seconds,
    }
    try:
        return _compile(protocol.prompt).render(slots)
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise BenchError(
            f"{protocol.path.with_name('prompt.md')} cannot be filled in: {error}. "
            f"Its slots are {', '.join(slots)}."
        ) from error


@cache
def _compile(source: str) -> Template:
    environment = SandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.from_string(source)
