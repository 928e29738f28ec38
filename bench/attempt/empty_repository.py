"""The repository that every attempt starts from."""

import threading

from bench.model.protocol import Commands, Limits
from bench.model.text import one_line
from bench.sandbox.interface import Command, Host, SandboxError
from bench.sandbox.packages import npm_variables

_SECONDS = 60
_making = threading.Lock()
_made: dict[tuple[str, Commands], bytes] = {}


def empty_repository(host: Host, commands: Commands, run_id: str, limits: Limits) -> bytes:
    """As a tar. `npm init` takes longer than a container does, so it runs once, in a sandbox of its own."""
    key = host.describe(limits).image_id or "local", commands
    with _making:
        if key not in _made:
            _made[key] = _make(host, " && ".join(commands.prepare) or "true", run_id, limits)
        return _made[key]


def _make(host: Host, script: str, run_id: str, limits: Limits) -> bytes:
    output = bytearray()
    command = Command(
        ["sh", "-c", script],
        npm_variables(),
        _SECONDS,
        lambda _, data: output.extend(data),
        threading.Event(),
    )
    with host.open(run_id, limits, None) as sandbox:
        if sandbox.run(command).exit_code != 0:
            raise SandboxError(f"`{script}` failed: {one_line(output.decode(errors='replace'))}")
        return b"".join(sandbox.export())
