"""Reads a Node.js project: what imports what, which files are tests, and what its test command loads."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from bench.languages.interface import Files
from bench.languages.sending import ImportGraph, reached
from bench.model.parsing import json_object

SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
TEST = re.compile(
    r"(^|/)(tests?|spec|__tests__|__mocks__)/|(^|/)(tests|test(-[^/]*)?|[^/]*([._-]tests?|\.spec))\.\w+$"
)
CONFIGURATION = re.compile(r"(^|/)([^/]*\.config|\.[^/]*rc|\.pnp[^/]*)\.\w+$|\.d\.[cm]?ts$")
_LITERAL = re.compile(r"""["'`]([^\s"'`]{1,200})(?=["'`])""")
_WORD = re.compile(r"""[^\s"'`=]+""")
_SET_UP_SETTING = re.compile(
    r"""\b(?:setupFiles\w{0,9}|global(?:Setup|Teardown)|require|import|file)["']?\s{0,9}:\s{0,9}"""
    r"(\[[^\]]{0,2000}|[^,\n]{0,200})"
)
_PRELOADING = (
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "--file",
    "--test-global-setup",
)
_RUNNERS = {"--test", "ava", "jasmine", "jest", "mocha", "tap", "uvu", "vitest"}
_NAMED_LIKE_A_TEST = re.compile(r"check|smoke|spec|test|verify")
_ASSERTS = re.compile(r"""["'](node:test|(node:)?assert(/strict)?|chai)["']""")


def is_source(path: str) -> bool:
    return bool(SCRIPT.search(path)) and not (TEST.search(path) or CONFIGURATION.search(path))


def package_json(text: str) -> dict[str, Any]:
    """As npm reads it, with a byte order mark or a repeated key. Empty for anything but an object."""
    return json_object(text.removeprefix("\ufeff"), allow_repeats=True) or {}


def section(package: Mapping[str, object], name: str) -> dict[str, object]:
    found = package.get(name)
    return found if isinstance(found, dict) else {}


def declared(package: Mapping[str, object]) -> dict[str, object]:
    return section(package, "dependencies") | section(package, "devDependencies")


class Project:
    def __init__(self, files: Files, test_command: str) -> None:
        self._files = files
        self._package = package_json(files.get("package.json", ""))
        self._scripts = {path for path in files if SCRIPT.search(path) and not CONFIGURATION.search(path)}
        self._tests = {path for path in self._scripts if TEST.search(path)}
        self._by_name: dict[str, set[str]] = {}
        for path in self._scripts:
            for name in _names(path):
                self._by_name.setdefault(name, set()).add(path)
        self._imports = {path: self._named_in(files[path]) for path in self._scripts}
        self._runners_own = self._set_up_files()
        """What the test command loads without any test asking for it."""
        self._runs_tests = False
        commands = section(self._package, "scripts")
        for command in _expanded(test_command, commands):
            self._read_command(command, " ".join(map(str, commands.values())))

    def graph(self) -> ImportGraph:
        return ImportGraph(self._files, self._imports, self._tests, self._runners_own, self._runs_tests)

    def _read_command(self, command: str, all_commands: str) -> None:
        words = _WORD.findall(command)
        runs_tests, runs_source = any(posixpath.basename(word) in _RUNNERS for word in words), False
        for before, word in pairwise(["", *words]):
            path = posixpath.normpath(word)
            if before in _PRELOADING:
                self._runners_own |= self._named(word)
            elif path in self._tests or (path in self._scripts and self._is_test_script(path, all_commands)):
                self._tests.add(path)
                runs_tests = True
            elif not TEST.search(path) and (SCRIPT.search(path) or before in ("node", "tsx", "ts-node")):
                named = self._named(word) - self._tests
                self._runners_own |= named
                runs_source |= bool(named)
        self._runs_tests |= runs_tests and not runs_source

    def _is_test_script(self, path: str, all_commands: str) -> bool:
        """Such as `check.js`, unless a second npm script runs it too, as `start` would the sender."""
        is_like_one = _NAMED_LIKE_A_TEST.search(path) or _ASSERTS.search(self._files[path])
        return bool(is_like_one) and all_commands.count(path) <= 1

    def _set_up_files(self) -> set[str]:
        settings = [text for path, text in self._files.items() if CONFIGURATION.search(path)]
        settings += [json.dumps(section(self._package, runner)) for runner in ("jest", "mocha", "ava")]
        return self._named_in(" ".join(value for text in settings for value in _SET_UP_SETTING.findall(text)))

    def _named_in(self, text: str) -> set[str]:
        """The scripts that the text's string literals may name."""
        paths = (
            each for each in set(_LITERAL.findall(text)) if re.search(r"^[.#]|/", each) or SCRIPT.search(each)
        )
        return {script for path in paths for script in self._named(path)}

    def _named(self, path: str) -> set[str]:
        if path.partition("/")[0] in declared(self._package):
            return set()
        name = SCRIPT.sub("", posixpath.basename(path.rstrip("/"))).lstrip("#")
        return self._by_name.get("index" if name in (".", "..") else name, set())


def _names(path: str) -> Iterator[str]:
    """What an import of this file may end with."""
    folder, name = posixpath.split(SCRIPT.sub("", path))
    yield name
    if name == "index" and folder:
        yield posixpath.basename(folder)


def _expanded(command: str, scripts: Mapping[str, object]) -> list[str]:
    """The simple commands in a shell command, and in the npm scripts that it calls."""

    def called(text: str) -> Iterator[str]:
        for name in re.findall(
            r"\b(?:npm|pnpm|yarn|node) (?:(?:--)?run(?:-script)? )?(?:-\S+ )?([\w:.-]+)", text
        ):
            yield from (str(scripts[each]) for each in (f"pre{name}", name, f"post{name}") if each in scripts)

    return [simple for text in sorted(reached([command], called)) for simple in re.split(r"[;&|]+", text)]
