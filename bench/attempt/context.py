"""What the stages of one attempt share."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from bench.archive.repository import Repository
from bench.attempt.ready import ReadyAttempt
from bench.evidence.journal import Journal, OutputLimit, read_chunks
from bench.evidence.tar import MAX_RECORD_BYTES
from bench.gateway.server import Gateway
from bench.languages import LANGUAGES
from bench.languages.interface import Language
from bench.model.attempt import Ending
from bench.sandbox.interface import Command, Sandbox, SandboxFactory
from bench.sandbox.packages import package_variables, trust_files, trust_variables
from bench.simulator.drill_server import DrillServer


@dataclass(frozen=True)
class AttemptContext:
    repository: Repository
    sandboxes: SandboxFactory
    ready: ReadyAttempt
    journal: Journal
    stop: threading.Event

    @property
    def language(self) -> Language:
        return LANGUAGES[self.ready.language]

    @contextmanager
    def program_sandbox(
        self, server: Gateway | DrillServer, seconds: int
    ) -> Iterator[tuple[Sandbox, dict[str, str]]]:
        """A fresh sandbox with the agent's workspace that reaches only `server`, and the variables for it."""
        # A container ends itself some time after this, so it must cover copying the workspace in.
        limits = self.ready.limits.model_copy(update={"seconds": self.ready.limits.test_seconds + seconds})
        with server.running() as port, self.sandboxes.open(self.ready.run_id, limits, port) as sandbox:
            sandbox.load(read_chunks(self.journal.workspace))
            sandbox.put(trust_files(server.authority))
            yield sandbox, {**package_variables(), **trust_variables(sandbox.home), **self.language.offline}

    def shell(
        self,
        sandbox: Sandbox,
        script: str,
        variables: Mapping[str, str],
        seconds: int,
        write: Callable[[bytes], None],
        on_start: Callable[[], None] = lambda: None,
    ) -> Ending | None:
        """`write` gets stdout and stderr alike. None if the script printed too much."""
        shell = ["sh", "-c", script]
        command = Command(shell, variables, seconds, lambda _, data: write(data), self.stop, on_start)
        try:
            return sandbox.run(command)
        except OutputLimit:
            return None


def read_record(sandbox: Sandbox, path: str) -> str | None:
    """One of the agent's record files, as it stands now."""
    content = sandbox.peek(path, MAX_RECORD_BYTES)
    return None if content is None else content.decode(errors="replace")
