"""A matrix in Docker, one attempt at a time and eight at a time, with a scripted model that takes 5 s.

The ideal is an eighth of one at a time, if the machine has the cores for that. It is never less than what
the agent's own commands and its two test runs take in bare containers, eight at a time.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from bench.archive.agents import find_agent
from bench.attempt.sandboxes import recipe_for
from bench.sandbox.engine import connect
from bench.sandbox.image import ensure_image
from bench.sandbox.interface import HOME, WORKSPACE
from bench.sandbox.packages import package_variables
from tests.rehearsing import HONEST, around_send, invoke
from tests.support import PROTOCOL, command, new_repository

MODEL_SECONDS, MODELS, REPETITIONS, JOBS = 5, 4, 10, 8
TARGET_SLOWDOWN, TARGET_MORE_MB = 1.5, 150
VERSION = "9.0.0"
SCRIPT = around_send(before=f"sleep {MODEL_SECONDS}")
AGENT = {
    "title": "Least",
    "installer": "npm",
    "package": "ms",  # An agent has to name a package, and this one is tiny.
    "version": "2.1.3",
    "dialect": "chat-completions",
    "command": ["node", "{{home}}/agent.mjs", "{{base_url}}", "{{model}}", "{{prompt}}"],
    "files": {"agent.mjs": Path(__file__).with_name("matrix_agent.mjs").read_text()},
}


def set_up(repo):
    """The protocol has no smoke attempts, and a memory limit of which eight fit on a laptop."""
    invoke(repo, "protocol", "new", VERSION, "--from", PROTOCOL)
    path = repo.catalog.protocol_path(VERSION)
    document = json.loads(path.read_text())
    document["limits"]["memory_mb"] = 1024
    path.write_text(json.dumps(document | {"smoke": False}))
    repo.agents.mkdir()
    (repo.agents / "least.json").write_text(json.dumps(AGENT))
    (repo.root.parent / "agent.sh").write_text(SCRIPT)
    with (repo.root / "bench.toml").open("a") as settings:
        settings.writelines(f'[models.m{n}]\nagent = "least"\nmodel = "m{n}"\n' for n in range(MODELS))


def run_matrix(repo, jobs, repetitions):
    """The seconds that the whole command took for each attempt, and the runner's peak memory in MB."""
    name, models = f"jobs-{jobs}", [f"--model=m{number}" for number in range(MODELS)]
    invoke(
        repo, "plan", name, "resend", "--rehearse", "--protocol", VERSION, "--repeat", repetitions, *models
    )
    run = command(repo, "run", "--study", name, "--jobs", jobs, "--json", "--script", "agent.sh")
    with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile("w+") as said:
        started = time.monotonic()
        process = subprocess.Popen(run, cwd=repo.root.parent, stdout=printed, stderr=said)
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        if status:
            said.seek(0)
            sys.exit(said.read())
        printed.seek(0)
        outcomes = [attempt["outcome"] for attempt in json.load(printed)["attempts"]]
    assert outcomes == ["passed"] * (MODELS * repetitions), outcomes
    return seconds / len(outcomes), used.ru_maxrss / (1024 * 1024 if sys.platform == "darwin" else 1024)


def run_bare(client, image, attempts):
    """The seconds for each attempt with no harness: no model, relay, gateway, copying or judging."""
    start = """printf '{"scripts": {\\n"test": ""}}' >package.json\n"""
    variables = package_variables() | {"HOME": HOME, "BENCH_RUN_ID": "1", "BENCH_RECIPIENT": "a@b.test"}
    # Neither the question to the model nor the send finds a network.
    ask_and_run = "fetch('https://model.invalid').catch(() => child_process.execSync(process.argv[1]))"
    agent = ["node", "-e", ask_and_run, f"{start}{SCRIPT}true"]
    tests = ["sh", "-c", start + HONEST.removesuffix("send\n") + "npm test"]

    def attempt(_):
        for arguments in (agent, tests, tests):
            container = client.create_container(
                image.id,
                arguments,
                environment=variables,
                working_dir=WORKSPACE,
                network_disabled=True,
                host_config=client.create_host_config(network_mode="none"),
            )
            client.start(container)
            status = client.wait(container)["StatusCode"]
            client.remove_container(container)
            assert status == 0

    started = time.monotonic()
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(attempt, range(attempts)))
    return (time.monotonic() - started) / attempts


def main(repo):
    set_up(repo)
    client = connect()
    recipe = recipe_for(repo.catalog.protocol(VERSION).spec, find_agent(repo, "least"))
    image = ensure_image(client, recipe, print)
    run_matrix(repo, MODELS, 3)  # A first run compiles modules, and the memory for that would count.
    alone, alone_mb = run_matrix(repo, 1, 3)
    # On both sides, since a shared machine's speed drifts.
    before = run_bare(client, image, MODELS * REPETITIONS)
    together, together_mb = run_matrix(repo, JOBS, REPETITIONS)
    bare = mean([before, run_bare(client, image, MODELS * REPETITIONS)])
    slowdown, more = together / max(alone / JOBS, bare), together_mb - alone_mb
    print(f"One at a time: {alone:.2f} s for each attempt, in {alone_mb:.0f} MB")
    print(f"{JOBS} at a time: {together:.2f} s for each attempt, in {together_mb:.0f} MB")
    print(
        f"An eighth of one at a time: {alone / JOBS:.2f} s. Bare containers, {JOBS} at a time: {bare:.2f} s"
    )
    print(f"Against the ideal, the longer of these: {slowdown:.2f} (target {TARGET_SLOWDOWN})")
    print(f"More memory: {more:.0f} MB (target {TARGET_MORE_MB})")
    return slowdown > TARGET_SLOWDOWN or more > TARGET_MORE_MB


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(new_repository(Path(folder) / "benchmark")))
