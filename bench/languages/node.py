"""Node.js, with npm."""

import json
import re
from collections.abc import Mapping

from bench.languages.interface import Files, Language
from bench.languages.node_sending import CONFIGURATION, SCRIPT, Project, declared, package_json, section
from bench.model.parsing import json_object
from bench.model.provider import Provider

# With a condition, so that a compiler does not take the rest of the file for unreachable.
_THROWS = (
    'if (Date.now() > 0) throw new Error("Agent Bench broke this file, to see whether a test loads it.");\n'
)
# With --force, two tools that disagree about a peer do not keep the SDK from being tried.
_INSTALL = "npm_config_prefer_offline=false npm install --force --prefer-online --loglevel=error"


class Node(Language):
    name, title, start, test, packages = "node", "Node.js", "npm start", "npm test", ""
    test_files = (
        "A test is a file under `test`, `tests`, `spec`, `__tests__` or `__mocks__`, or named like "
        "`test.js`, `tests.js`, `x.test.js`, `x.spec.js`, `x-test.js`, `x-tests.js`, `x_test.js` or "
        "`test-x.js`."
    )
    prepare = ("git init", "npm init -y")
    launch = "exec npm start"
    # The last two make npm say when it launches the program, whatever the workspace's .npmrc says.
    offline = {"npm_config_offline": "true", "npm_config_loglevel": "notice", "npm_config_json": "false"}  # noqa: RUF012
    code, settings = SCRIPT, CONFIGURATION
    vendored = re.compile(r"(^|/)(node_modules|\.git|\.yarn)(/|$)")
    store, manifest = "node_modules", "package.json"
    lockfiles = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
    package_file = re.compile(r"node_modules/(@[^/]+/)?[^/]+/package\.json")

    def sdk(self, provider: Provider) -> str | None:
        return provider.package or None

    def has_program(self, files: Files) -> bool:
        package = json_object(files.get(self.manifest, "{}"))
        return "server.js" in files or package is None or "start" in section(package, "scripts")

    def broken(self, files: Files, provider: Provider, test_command: str) -> dict[str, str]:
        imports_sdk = (
            rf"""(from|import|require)[ (]{{0,2}}["']{re.escape(provider.package or provider.name)}["'/]"""
        )
        paths = sorted(Project(files, test_command).graph().to_break(provider, imports_sdk))
        return {path: re.sub(r"^(#!.*\n)?", lambda found: found[0] + _THROWS, files[path]) for path in paths}

    def dependencies(self, files: Files) -> dict[str, str]:
        return {
            name: str(package_json(files[path]).get("version"))
            for name in declared(package_json(files.get(self.manifest, "")))
            if (path := f"node_modules/{name}/package.json") in files
        }

    def reinstall(
        self, files: Files, versions: Mapping[str, str], lockfile: str | None, *, newest: bool
    ) -> tuple[Files, str]:
        if not newest and lockfile and json_object(lockfile):
            return {**files, "package-lock.json": lockfile}, _INSTALL
        if not (package := package_json(files.get(self.manifest, ""))):
            return files, _INSTALL
        for group in ("dependencies", "devDependencies", "optionalDependencies"):
            for name, wanted in section(package, group).items():
                # A path, an alias or a repository has no newest release.
                if isinstance(wanted, str) and not {":", "/"} & set(wanted):
                    package[group][name] = "latest" if newest else versions.get(name, wanted)
        return {**files, self.manifest: json.dumps(package, indent=2) + "\n"}, _INSTALL
