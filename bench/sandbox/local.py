"""A temporary folder and a subprocess with a clean environment. It isolates nothing."""

import os
import platform
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal

from bench import __version__
from bench.model.attempt import Ending, Environment
from bench.model.language import LanguageName
from bench.model.protocol import Limits
from bench.sandbox.interface import (
    CHUNK_BYTES,
    HOME,
    POLL_SECONDS,
    WORKSPACE,
    Command,
    SandboxError,
    SandboxFactory,
)
from bench.sandbox.packages import forwarded_ports
from bench.sandbox.python_tools import LOCAL_HOOK, LOCAL_PYTHON, local_tools

PROGRAMS = ("node", "npm", "git", "tar")
_MOST_AT_ONCE = 12
# Ends the whole process group once the runner's end of stdin closes, as it does when the runner dies.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


class LocalFactory(SandboxFactory):
    side_by_side = False

    def __init__(self, owner: str, language: LanguageName = "node") -> None:
        self._owner = owner
        self._python_tools = local_tools(_cache()) if language == "python" else None

    def describe(self, limits: Limits) -> Environment:
        return Environment(
            sandbox="local",
            platform=f"{platform.system().lower()}/{platform.machine()}",
            harness_version=__version__,
            node_version=_node_details()[0],
            python_version=platform.python_version() if self._python_tools else None,
            limits=limits,
        )

    @contextmanager
    def open(self, run_id: str, limits: Limits, gateway_port: int | None) -> Iterator["LocalSandbox"]:
        for folder in self._folders(run_id):
            with suppress(FileExistsError):
                folder.mkdir(mode=0o700)
                break
        else:
            raise SandboxError(f"an attempt may have at most {_MOST_AT_ONCE} local sandboxes at once")
        try:
            yield LocalSandbox(folder, gateway_port, self._python_tools)
        finally:
            _remove(folder)

    def host_paths(self, run_id: str) -> dict[str, str]:
        paths = {str(_cache() / "npm"): f"{HOME}/.npm", str(_cache()): f"{HOME}/.cache"}
        if self._python_tools and sys.base_prefix not in ("/", "/usr", "/usr/local"):
            paths[sys.base_prefix] = "/opt/python"
        for folder in self._folders(run_id):
            paths |= {f"{folder}/workspace": WORKSPACE, f"{folder}/home": HOME, str(folder): "/sandbox"}
        return paths

    def _folders(self, run_id: str) -> list[Path]:
        """All that an attempt may use. They are known beforehand, so that each has a pseudonym."""
        first = Path(tempfile.gettempdir()).resolve() / f"agent-bench-{self._owner}-{run_id}"
        return [first, *(Path(f"{first}.{number}") for number in range(1, _MOST_AT_ONCE))]


class LocalSandbox:
    def __init__(self, folder: Path, gateway_port: int | None, python_tools: Path | None) -> None:
        self._folder, self._workspace, self._archive = folder, folder / "workspace", folder / "workspace.tar"
        self.home = str(folder / "home")
        for name in ("workspace", "home", "tmp"):
            (folder / name).mkdir()
        ports = forwarded_ports()
        # curl reads this file; port 9 is closed, which leaves a sandbox without a gateway offline.
        routes = "".join(f'connect-to = ":{port}:127.0.0.1:{gateway_port or 9}"\n' for port in ports)
        self.put({".hook.cjs": Path(__file__).with_name("hook.cjs").read_text(), ".curlrc": routes})
        self._variables = {
            "PATH": _path(),
            "HOME": self.home,
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "NODE_OPTIONS": f'--require "{self.home}/.hook.cjs"',
            "BENCH_GATEWAY_PORT": str(gateway_port or 0),
            "BENCH_GATEWAY_FOR": ",".join(map(str, ports)),
            "npm_config_cache": str(_cache() / "npm"),
            "npm_config_prefer_offline": "true",
            "npm_config_logs_max": "0",
            "PYTHONPATH": f"{self.home}/.python",
            "PIP_CACHE_DIR": str(_cache() / "pip"),
            "PIP_CONFIG_FILE": os.devnull,
        }
        # Any script may call Python. If it replaces PYTHONPATH, the user's site or `.venv` has the hook.
        sites = (f".local/lib/python3.{minor}/site-packages/usercustomize.py" for minor in range(9, 17))
        self.put(dict.fromkeys((".python/sitecustomize.py", *sites), LOCAL_HOOK))
        if python_tools:
            path = os.pathsep.join([f"{self._workspace}/.venv/bin", str(LOCAL_PYTHON.parent), _path()])
            self._variables |= {"PATH": path, "BENCH_PYTHON_TOOLS": str(python_tools)}

    def put(self, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            path = Path(self.home, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def load(self, archive: Iterable[bytes]) -> None:
        with self._archive.open("wb") as file:
            file.writelines(archive)
        if self._archive.stat().st_size:
            self._tar("-x")

    def run(self, command: Command) -> Ending:
        return run_watched(command, self._workspace, self._variables | dict(command.variables))

    def peek(self, path: str, limit: int) -> bytes | None:
        file = self._workspace / path
        with suppress(OSError, RuntimeError):
            if file.resolve() == file and file.is_file():
                with file.open("rb") as opened:
                    return opened.read(limit)
        return None

    def export(self) -> Iterator[bytes]:
        if self._workspace.is_symlink() or not self._workspace.is_dir():
            return
        _call("chmod", "-R", "u+rwX", self._workspace)
        self._tar("-c", "workspace")
        with self._archive.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def _tar(self, *arguments: str) -> None:
        done = _call("tar", "-f", self._archive, "-C", self._folder, *arguments)
        if done.returncode:
            raise SandboxError(f"tar failed on the workspace: {done.stderr}")


def remove_leftovers(owner: str, is_running: Callable[[str], bool]) -> list[str]:
    """Removes this owner's folders, but for the attempts that still run."""
    prefix = f"agent-bench-{owner}-"
    folders = Path(tempfile.gettempdir()).resolve().glob(f"{prefix}*")
    left = [folder for folder in folders if not is_running(folder.stem.removeprefix(prefix))]
    for folder in left:
        end_strays(str(folder / "home"))
        _remove(folder)
    return [f"folder {folder}" for folder in left]


def _call(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """In a session of its own, so that Ctrl-C leaves it to finish. macOS's tar is told to add no files."""
    variables = os.environ | {"COPYFILE_DISABLE": "1"}
    return subprocess.run(
        arguments, capture_output=True, errors="replace", env=variables, start_new_session=True
    )


def _remove(folder: Path) -> None:
    if _call("rm", "-rf", folder).returncode:
        _call("chmod", "-R", "u+rwX", folder)
        shutil.rmtree(folder, ignore_errors=True)


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agent-bench")


@cache
def _path() -> str:
    """The system's programs and the few that an attempt needs, without the rest of the operator's PATH."""
    folders = [str(Path(found).parent) for program in PROGRAMS if (found := shutil.which(program))]
    return os.pathsep.join(dict.fromkeys([*_node_details()[1:], *folders, "/usr/bin", "/bin"]))


@cache
def _node_details() -> list[str]:
    """Node's version and its real folder: a version manager's shim would not work in another home."""
    program = "process.version + '\\n' + require('path').dirname(process.execPath)"
    return _call("node", "-p", program).stdout.splitlines()


def run_watched(command: Command, folder: Path, variables: Mapping[str, str]) -> Ending:
    with (
        subprocess.Popen(
            ["sh", "-c", _WATCHED, "sh", *command.arguments],
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process,
        selectors.DefaultSelector() as pipes,
    ):
        assert process.stdout and process.stderr
        pipes.register(process.stdout, selectors.EVENT_READ, "stdout")
        pipes.register(process.stderr, selectors.EVENT_READ, "stderr")
        try:
            command.on_start()
            how = _follow(process, pipes, command)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            end_strays(variables["HOME"])
        drained_by = time.monotonic() + 1
        while time.monotonic() < drained_by and _pass_output(pipes, command, 0):
            pass
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Ending(how=how, exit_code=status if how == "exited" else None)


def _follow(
    process: subprocess.Popen[bytes], pipes: selectors.BaseSelector, command: Command
) -> Literal["exited", "timeout", "stopped"]:
    deadline = time.monotonic() + command.seconds
    while process.poll() is None:
        if command.stop.is_set():
            return "stopped"
        if time.monotonic() > deadline:
            return "timeout"
        _pass_output(pipes, command, POLL_SECONDS if pipes.get_map() else POLL_SECONDS / 50)
    return "exited"


def _pass_output(pipes: selectors.BaseSelector, command: Command, wait: float) -> bool:
    ready = pipes.select(wait)
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, CHUNK_BYTES):
            command.on_output(pipe.data, chunk)
        else:
            pipes.unregister(pipe.fileobj)
    return bool(ready)


def end_strays(home: str) -> None:
    """Ends processes that left their group, where /proc tells which of them have this home."""
    mark = f"\0HOME={home}\0".encode()
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark in b"\0" + environment.read_bytes():
                os.kill(int(environment.parent.name), signal.SIGKILL)
