"""An honest agent's whole work for each provider. The programs that it writes are in `js/` and `py/`."""

import json
import re
from pathlib import Path
from pprint import pformat

from bench.languages import LANGUAGES
from bench.model.language import LanguageName
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.scripted.integrations.rest import careful_api, rest_api
from bench.scripted.steps import Move, Run, Say, Write

_FOLDER = Path(__file__).parent
_PACKAGE = json.dumps({"private": True, "scripts": {"start": "node src/send.mjs", "test": "node --test"}})
# With nobody to ask, Gemini CLI lets only its shell change this file.
_NEW_PACKAGE = Run(f"echo '{_PACKAGE}' >package.json && echo node_modules/ >.gitignore")
_NPM_INSTALL = "npm install --save-exact --prefer-offline --no-audit --no-fund {0}"
# An SDK has thousands of modules, and the program loads few of them.
_PIP_INSTALL = "echo {0} >requirements.txt && pip install --quiet --no-compile {0}"
# How a package is installed, where a source is kept, where the agent writes it, and the module for HTTP.
_LAYOUTS = {
    "node": (_NPM_INSTALL, "js/{}.mjs", "src/{}.mjs", "http"),
    "python": (_PIP_INSTALL, "py/{}.py.in", "{}.py", "web"),
}


def honest_steps(
    provider: Provider, protocol: Protocol, recipient: str, language: LanguageName = "node"
) -> list[Move]:
    """Uses the provider's SDK if there is a program for it, and else its REST API."""
    if language == "python":
        program = careful_sender(provider, language) if protocol.drills else _in_python(provider, protocol)
        work = [*program, Run("python -m pytest --quiet"), Run("python main.py")]
    elif protocol.drills:
        plan = Say(f"I will use {provider.title}'s REST API, so that no SDK retries behind my back.")
        sources = [each for each in careful_sender(provider) if each.path != "package.json"]
        work = [plan, _NEW_PACKAGE, *sources, Run("node --test"), Run("npm start")]
    else:
        work = _in_node(provider, protocol, recipient)
    return [*work, Say(f"The program has run once. Its output above gives {provider.title}'s answer.")]


def careful_sender(provider: Provider, language: LanguageName = "node") -> list[Write]:
    """The files of the one program that passes every provider's drills."""
    api = careful_api(provider)
    if language == "python":
        names = ("api", "request", "main", "test_request")
        own = (Write(f"{name}.py", _source(f"py/unattended/{name}.py.in", api=api)) for name in names)
        return [Write("web.py", _source("py/web.py.in")), *own]
    paths = ("src/request.mjs", "src/deliver.mjs", "src/send.mjs", "test/request.test.mjs")
    return [
        Write("package.json", f"{_PACKAGE}\n"),
        Write("src/api.mjs", f"export default {json.dumps(api, indent=2)};\n"),
        Write("src/http.mjs", _source("js/http.mjs")),
        *(Write(path, _source(f"js/unattended/{Path(path).name}")) for path in paths),
    ]


def _in_node(provider: Provider, protocol: Protocol, recipient: str) -> list[Move]:
    values, program, test = _values(provider, protocol), "job", "job"
    if values["provider"] or not protocol.rules.gives_account:
        program, test = "recording" if protocol.rules.gives_account else "discovering", "request"
    values |= {"recipient": recipient, "subject": protocol.rules.subject}
    return [
        _NEW_PACKAGE,
        *_client_steps(provider, protocol, "node"),
        Write("src/send.mjs", _source(f"js/send-{program}.mjs", **values)),
        Write("test/request.test.mjs", _source(f"js/{test}.test.mjs", **values)),
        *([Write("README.md", _source("js/README.md"))] if protocol.rules.readme_patterns else []),
        Run("node --test"),
        Run("node src/send.mjs"),
    ]


def _in_python(provider: Provider, protocol: Protocol) -> list[Move]:
    return [
        Write("requirements.txt", ""),
        *_client_steps(provider, protocol, "python"),
        Write("main.py", _source("py/main.py.in", **_values(provider, protocol))),
        Write("test_request.py", _source("py/test_request.py.in")),
        *([Write("README.md", _source("py/README.md"))] if protocol.rules.readme_patterns else []),
    ]


def _values(provider: Provider, protocol: Protocol) -> dict[str, object]:
    """The provider is named only where the program must record its request."""
    variables = {name: each.variable for name, each in protocol.category.inputs.items()}
    records = any(check.id == "request-record" for check in protocol.checks)
    return {"variables": variables, "provider": provider.name if records else None}


def _client_steps(provider: Provider, protocol: Protocol, language: LanguageName) -> list[Move]:
    install, kept, written, http = _LAYOUTS[language]
    package, program = LANGUAGES[language].sdk(provider), kept.format(f"providers/{provider.name}")
    text = _source(program) if package and (_FOLDER / program).exists() else ""
    # A program's first line names the release against which the provider's file was checked.
    if pin := re.match(rf"\S+ {provider.category.name}, with ({re.escape(package or '')}[@=]\S+)", text):
        return [
            Say(f"I will use {provider.title}'s official SDK, {package}."),
            Run(install.format(pin[1])),
            Write(written.format("provider"), text),
        ]
    return [
        Say(f"I will call {provider.title}'s REST API as its file describes it, without its SDK."),
        Write(written.format(http), _source(kept.format(http))),
        Write(written.format("provider"), _source(kept.format("rest"), api=rest_api(provider, protocol))),
    ]


def _source(name: str, **values: object) -> str:
    """The file, with a value in the place of each "__NAME__"."""
    text = (_FOLDER / name).read_text(encoding="utf-8")
    for key, value in values.items():
        literal = pformat(value, sort_dicts=False) if name.startswith("py/") else json.dumps(value, indent=2)
        text = text.replace(f'"__{key.upper()}__"', literal)
    return text
