"""Makes real attempts in this process."""

import json
import threading
from datetime import UTC, datetime

from click.testing import CliRunner

from bench.archive.repository import new_run_id
from bench.attempt.ready import ReadyAttempt
from bench.attempt.run import make_attempt
from bench.attempt.sandboxes import docker_factory, local_factory
from bench.cli import main
from bench.scripted.controls import control
from bench.scripted.stage import Simulation
from bench.scripted.steps import Script
from tests.support import PROTOCOL

HONEST = control("bare-fetch").script.text


def around_send(before="", after=""):
    """An honest agent's script, with more commands on either side of its send."""
    return HONEST.removesuffix("send\n") + f"{before}\nsend\n{after}\n"


def host_for(repo, sandbox, agent=None):
    if sandbox == "local":
        return local_factory(repo, agent, rehearsal=True)
    return docker_factory(repo, repo.catalog.protocol(PROTOCOL).spec, agent)


def job_for(repo, mode, protocol=PROTOCOL, provider="resend", agent=None):
    run_id = new_run_id(provider, datetime.now(UTC).date())
    return ReadyAttempt(run_id, repo.catalog.protocol(protocol), repo.catalog.provider(provider), mode, agent)


def rehearse(repo, script=HONEST, *, sandbox="local", protocol=PROTOCOL, provider="resend", **options):
    rehearsal = Simulation(script=Script(name="test", text=script), **options)
    job = job_for(repo, rehearsal, protocol, provider)
    return make_attempt(repo, host_for(repo, sandbox), job, threading.Event())


def invoke(repo, *arguments, status=0, **options):
    result = CliRunner().invoke(
        main, ["--root", str(repo.root), *map(str, arguments)], catch_exceptions=False, **options
    )
    assert result.exit_code == status, result.output
    return result


def invoke_json(repo, *arguments, **options):
    return json.loads(invoke(repo, *arguments, "--json", **options).stdout)


def script_options(folder, text=HONEST, sandbox="local"):
    (folder / "agent.sh").write_text(text)
    return ["--rehearse", "--sandbox", sandbox, "--agent", "script", "--script", folder / "agent.sh"]


def published_text(folder):
    return "".join(file.read_text() for file in folder.iterdir())


def carried_out(repo):
    """The run ID and the task's step of each call that the simulated providers would have carried out."""
    inbox = repo.private("simulator") / "inbox.jsonl"
    lines = inbox.read_text().splitlines() if inbox.exists() else []
    return [(call["run_id"], call.get("action")) for call in map(json.loads, lines)]


def delivered(repo):
    """The run ID of each email that the simulated providers would have delivered."""
    return [run_id for run_id, _ in carried_out(repo)]
