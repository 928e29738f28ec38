"""Runs a published program again, with the newest release of its dependencies.

Each run is a rehearsal in a scratch repository, whose script restores the published files and installs
them. So its tests, drills and requests are run, sanitized and judged exactly as an attempt's are.
"""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bench.archive import git
from bench.archive.bundles import read_bundle
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.replays import add_replay
from bench.archive.repository import Repository, new_run_id
from bench.attempt.ready import ReadyAttempt
from bench.batch.accounts import read_account
from bench.batch.preflight import sandboxes_for
from bench.batch.recovery import remove_leftovers
from bench.batch.runner import Progress, run_queue
from bench.batch.seeds import tear_down_leftovers
from bench.batch.server import check_server, server_notice
from bench.evidence.journal import try_lock
from bench.languages import LANGUAGES
from bench.model.account import Account
from bench.model.bundle import Bundle
from bench.model.errors import BenchError
from bench.model.replay import Replay, ReplayFindings, Rerun
from bench.model.run_settings import RunSettings
from bench.model.text import clip, one_line
from bench.sandbox.interface import SandboxFactory
from bench.scripted.stage import Simulation
from bench.scripted.steps import Script, Write, as_shell_script
from bench.study.replay import judge_replay, why_too_cut

# These judge the agent or the repository, and not what the program did on the server.
_NOT_OF_THE_RUN = (
    "harness-sound",
    "agent-finished",
    "instructions",
    "tests-pass",
    "tests-bite",
    "drills-safe",
)


@dataclass(frozen=True)
class Replayable:
    bundle: Bundle
    protocol: ProtocolEntry
    provider: ProviderEntry
    server: str | None = None
    account: Account | None = None
    """The operator's own, on that server."""

    @property
    def settings(self) -> RunSettings:
        return RunSettings(language=self.bundle.attempt.language, own_server=self.server is not None)

    @property
    def notice(self) -> str:
        """What the operator agrees to, if there is a server."""
        notice = server_notice(self.protocol.spec, self.provider.spec, self.server or "")
        return f"{notice} In a replay, the agent is the program in the bundle."


@dataclass(frozen=True)
class Replayed:
    replay: Replay
    findings: ReplayFindings
    path: Path


def find_replayable(repository: Repository, run_id: str, server: str | None) -> Replayable:
    """Raises if the attempt has no program to run, or nothing to run it against."""
    if not (repository.runs / run_id / "attempt.json").exists():
        raise BenchError(f"The files of {run_id} are not there, as after a purge, so it cannot be replayed.")
    bundle = read_bundle(repository.runs / run_id)
    attempt, drills = bundle.attempt, bundle.contents.evidence.drills
    protocol = repository.catalog.protocol(attempt.protocol.version)
    provider = repository.catalog.provider(attempt.provider.name, attempt.provider.revision)
    if not server:
        if protocol.spec.drills is None:
            raise BenchError(
                f"{run_id} ran under protocol {protocol.spec.version}, which has no drills. "
                "Give --server URL, to run its program against a server of your own."
            )
        if not (drills and drills.runs):
            raise BenchError(f"No program of {run_id} was drilled, so a replay has nothing to compare with.")
        return Replayable(bundle, protocol, provider)
    language = LANGUAGES[attempt.language]
    if not language.has_program(_published(bundle)):
        raise BenchError(f"{run_id} left no program for `{language.start}` to run, so it cannot be replayed.")
    account = read_account(protocol.spec, provider.spec, repository.variables())
    check_server(provider.spec, account, server)
    return Replayable(bundle, protocol, provider, server, account)


def replay_attempt(
    repository: Repository, found: Replayable, sandbox: str, progress: Progress, *, commit: bool = False
) -> Replayed:
    """Adds the dated record. If the replay cannot be made, this raises and nothing is recorded."""
    bundle, protocol = found.bundle, found.protocol.spec
    run_id, evidence = bundle.run_id, bundle.contents.evidence
    environment = newest = original = None
    if why_too_cut(evidence) is None:
        with try_lock(repository, "replay") as is_ours:
            if not is_ours:
                raise BenchError("Another `bench replay` is running in this repository. Wait for it to end.")
            scratch = _Scratch(repository)
            sandboxes = sandboxes_for(scratch, sandbox, protocol, found.settings, progress)
            remove_leftovers(scratch, containers=sandbox == "docker")
            tear_down_leftovers(repository, found.server, progress)
            progress(f"{run_id}: installing the newest releases, then running the tests and the program")
            environment = sandboxes.describe(protocol.limits)
            newest = _rerun(scratch, sandboxes, found, newest=True)
            if judge_replay(protocol.drills, evidence, newest, None).broke:
                progress(f"{run_id}: something broke, so trying the attempt's own versions too")
                original = _rerun(scratch, sandboxes, found, newest=False)
    findings = judge_replay(protocol.drills, evidence, newest, original)
    replay = Replay(
        run_id=run_id,
        manifest_sha256=bundle.manifest_sha256,
        at=datetime.now(UTC),
        outcome=findings.outcome,
        environment=environment,
        newest=newest,
        original=original,
        own_server=found.server is not None,
    )
    path = add_replay(repository, replay)
    if commit:
        git.commit(repository, [path], f"Add replay of {run_id}: {findings.outcome}")
    return Replayed(replay, findings, path)


class _Scratch(Repository):
    """It shares the real one's seeds and locks, so that `bench clean` finds what a crash left."""

    def __init__(self, real: Repository) -> None:
        super().__init__(real.private("replay"))
        self.catalog, self._real = real.catalog, real

    def private(self, name: str) -> Path:
        return self._real.private(name) if name in ("seeds", "locks") else super().private(name)


def _rerun(scratch: Repository, sandboxes: SandboxFactory, found: Replayable, *, newest: bool) -> Rerun:
    bundle, drills = found.bundle, found.bundle.contents.evidence.drills
    script = Script(name="replay", text=_restoring_script(found, newest=newest))
    ready = ReadyAttempt(
        new_run_id(found.provider.spec.name, datetime.now(UTC).date()),
        found.protocol,
        found.provider,
        Simulation(script=script, drill_seconds=drills.deadline if drills else None),
        settings=found.settings,
        account=found.account,
        server=found.server,
    )
    scratch.root.mkdir(exist_ok=True)
    try:
        run_queue(scratch, [(sandboxes, ready)], lambda _: None).whole()
        contents = read_bundle(scratch.runs / ready.run_id).contents
    finally:
        shutil.rmtree(scratch.root)
    evidence, output = contents.evidence, clip(contents.stdout, 8000)
    sound = next(check for check in contents.verdict.checks if check.id == "harness-sound")
    if evidence.attempt.faults or (sound.status == "fail" and contents.verdict.party != "agent"):
        raise BenchError(f"{bundle.run_id} could not be replayed. {sound.reason}")
    if evidence.attempt.ending.exit_code == 0:
        held = {
            check.id for check in bundle.contents.verdict.checks if check.status == "pass" and found.server
        }
        return Rerun(
            installed=True,
            install_output=output,
            dependencies=evidence.workspace.dependencies,
            tests=evidence.workspace.tests,
            drills=evidence.drills,
            checks=tuple(check for check in contents.verdict.checks if check.id in held - {*_NOT_OF_THE_RUN}),
        )
    if not newest:
        raise BenchError(
            f"{bundle.run_id} cannot be installed even with its own versions, so nothing was recorded. "
            f"Check that the package registry can be reached. The installer said: {one_line(output)}"
        )
    return Rerun(installed=False, install_output=output)


def _restoring_script(found: Replayable, *, newest: bool) -> str:
    """It fails only if the installation does."""
    contents, language = found.bundle.contents, LANGUAGES[found.bundle.attempt.language]
    versions = contents.evidence.workspace.dependencies
    files, install = language.reinstall(_published(found.bundle), versions, contents.lockfile, newest=newest)
    writes = as_shell_script(Write(f"./{path}", content) for path, content in files.items())
    # An open job's program is run by the harness itself, on a seed of its own.
    start = f"rm -rf evidence; {language.start}" if found.server and not found.protocol.spec.is_open else ""
    # A bundle does not keep files' modes.
    return f"exec 2>&1\n(\n{writes}) >/dev/null\nchmod -R u+x .\n{install} || exit\n{start}\nexit 0\n"


def _published(bundle: Bundle) -> dict[str, str]:
    files = bundle.contents.evidence.workspace.files
    return {file.path: _content(file.diff) for file in files if file.diff is not None}


def _content(diff: str) -> str:
    """Of a file that the diff adds whole."""
    lines = diff.split("\n")[1:-1]
    text = "".join(f"{line[1:]}\n" for line in lines if line.startswith("+"))
    return text[:-1] if lines and lines[-1].startswith("\\") else text
