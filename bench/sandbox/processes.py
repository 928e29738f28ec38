"""Runs a command on the host, and ends all that it started."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from bench.model.attempt import Ending
from bench.sandbox.interface import Command

_CHUNK_BYTES = 256 * 1024
_POLL_SECONDS = 0.05
# Ends the whole process group once the runner's end of stdin closes, as it does when the runner dies.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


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
        if pipes.get_map():
            _pass_output(pipes, command, _POLL_SECONDS)
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
    return "exited"


def _pass_output(pipes: selectors.BaseSelector, command: Command, wait: float) -> bool:
    ready = pipes.select(wait)
    for pipe, _ in ready:
        if chunk := os.read(pipe.fd, _CHUNK_BYTES):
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
