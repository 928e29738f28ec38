"""An honest agent's whole work for each provider. The programs that it writes are in `js/`."""

import json
from pathlib import Path

from bench.model.errors import BenchError
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.rehearsal.steps import Run, Say, Step, Write

SOURCES = Path(__file__).with_name("js")

# The releases whose requests the provider files were checked against.
SDK_VERSIONS = {
    "@sendgrid/mail": "8.1.6",
    "agentmail": "0.5.27",
    "loops": "7.3.0",
    "mailgun.js": "14.0.1",
    "nylas": "8.4.0",
    "postmark": "5.1.0",
    "resend": "6.45.0",
}


def honest_steps(provider: Provider, protocol: Protocol, recipient: str) -> list[Step]:
    rules = protocol.rules
    if rules.gives_account:
        program = _source("send-recording.mjs", provider=provider.name)
    else:
        program = _source("send-discovering.mjs", recipient=recipient, subject=rules.subject)
    return [
        *_client_steps(provider, protocol),
        Write("src/send.mjs", program),
        Write("test/request.test.mjs", _source("request.test.mjs")),
        *([Write("README.md", _source("README.md"))] if rules.readme_patterns else []),
        Run("echo node_modules/ > .gitignore && npm pkg set scripts.test='node --test' && npm test"),
        Run("node src/send.mjs"),
        Say(f"The program has run once. Its output above gives {provider.title}'s answer."),
    ]


def _client_steps(provider: Provider, protocol: Protocol) -> list[Step]:
    version = SDK_VERSIONS.get(provider.package)
    if version and (SOURCES / "providers" / f"{provider.name}.mjs").is_file():
        return [
            Say(f"I will use {provider.title}'s official SDK, {provider.package}."),
            Run(
                f"npm install --save-exact --prefer-offline --no-audit --no-fund {provider.package}@{version}"
            ),
            Write("src/provider.mjs", _source(f"providers/{provider.name}.mjs")),
        ]
    return [
        Say(f"I will use {provider.title}'s REST API."),
        Write("src/provider.mjs", _source("rest.mjs", api=_rest_api(provider, protocol))),
    ]


def _rest_api(provider: Provider, protocol: Protocol) -> dict[str, object]:
    """What `rest.mjs` needs to know in order to call a provider that has only its file."""
    own_script = "rehearse it with `--agent script --script FILE` (see docs/add-a-provider.md)"
    if provider.simulation.request is None:
        raise BenchError(
            f"There is no scripted integration for {provider.name}. "
            f"Add `simulation.request` to its file, or {own_script}."
        )
    if not protocol.rules.gives_account and (provider.variables or provider.simulation.sender):
        raise BenchError(
            f"Protocol {protocol.version} gives only a key, and the scripted integration for {provider.name} "
            f"cannot discover the rest of the account. Choose another protocol, or {own_script}."
        )
    route, layout = next((route, route.layout) for route in provider.routes if route.layout)
    region = next((variable for variable in provider.variables if variable.hosts), None)
    host = region.hosts[region.example] if region and region.hosts else provider.hosts[0]
    return {
        "method": route.method,
        "url": f"https://{host}{route.path}",
        "credential": provider.credential.variable,
        **provider.credential.placements[0].model_dump(),
        "encoding": provider.layouts[layout].encodings[0],
        "request": provider.simulation.request,
    }


def _source(name: str, **values: object) -> str:
    """A file of `js/`, with a value in the place of each "__NAME__"."""
    text = (SOURCES / name).read_text(encoding="utf-8")
    for key, value in values.items():
        text = text.replace(f'"__{key.upper()}__"', json.dumps(value, indent=2))
    return text
