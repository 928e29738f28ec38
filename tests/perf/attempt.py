"""A trivial attempt in each language beside a bare container, and `npm install` through the gateway."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

from bench.attempt.sandboxes import docker_factory, recipe_for
from bench.batch.runner import run_queue
from bench.model.errors import BenchError
from bench.model.run_settings import RunSettings
from bench.sandbox.engine import connect
from bench.sandbox.image import ensure_image
from bench.sandbox.interface import HOME, WORKSPACE, pack
from bench.sandbox.packages import package_variables, trust_files, trust_variables
from bench.scripted.controls import control
from bench.scripted.stage import Simulation
from tests.rehearsing import job_for, rehearse
from tests.support import new_repository

PROTOCOL, CONTROLS = "2.2.0", {"node": "bare-fetch", "python": "python-urllib"}
ROUNDS, ATTEMPTS = 5, 5
TARGET_ATTEMPT, TARGET_PYTHON, TARGET_INSTALL = 4, 1.3, 1.3
INSTALL = "npm install resend@6.45.0 mailgun.js@14.0.1 nylas@8.4.0"


def bare_container(image):
    def docker(*arguments):
        return subprocess.run(
            ["docker", *arguments], capture_output=True, text=True, check=True
        ).stdout.strip()

    container = docker("run", "-d", "--network", "none", image.id, "sleep", "30")
    docker("exec", container, "true")
    docker("rm", "-f", container)


def further_attempts(repo, sandboxes, language):
    """The seconds from one attempt's start to the next one's, and those on the coding timer.

    The first attempt's sandboxes are not started ahead, and the last starts none, so both are left out.
    """
    rehearsal, starts = Simulation(script=control(CONTROLS[language]).script), []
    jobs = [
        replace(job_for(repo, rehearsal, PROTOCOL), settings=RunSettings(language=language))
        for _ in range(ATTEMPTS + 2)
    ]
    queue = [(sandboxes, each) for each in jobs]
    result = run_queue(repo, queue, lambda line: line.endswith("started") and starts.append(time.monotonic()))
    assert [summary.verdict.outcome for summary in result.summaries] == ["passed"] * len(jobs)
    seconds = [later - earlier for earlier, later in pairwise(starts[1:])]
    return mean(seconds), median(summary.attempt.coding_seconds for summary in result.summaries)


def attempt_ratios(repo, client):
    """Of an attempt in Node.js to a bare container, and of one in Python to that."""
    spec = repo.catalog.protocol(PROTOCOL).spec
    image = ensure_image(client, recipe_for(spec, None), print)
    factories = {language: docker_factory(repo, spec, None, print, language) for language in CONTROLS}
    bare, rounds, whole = [], {language: [] for language in CONTROLS}, {}
    for _ in range(ROUNDS):
        bare += [timed(lambda: bare_container(image))[0] for _ in range(ATTEMPTS)]
        for language, sandboxes in factories.items():
            rounds[language].append(further_attempts(repo, sandboxes, language))
    print(f"Bare container: {median(bare):.2f} s")
    for language, measured in rounds.items():
        whole[language], coding = map(median, zip(*measured, strict=True))
        print(f"Each further attempt in {language}: {whole[language]:.2f} s, {coding:.2f} s of it coding")
    ratios = whole["node"] / median(bare), whole["python"] / whole["node"]
    print(f"Node.js to a bare container: {ratios[0]:.1f} (target {TARGET_ATTEMPT})")
    print(f"Python to Node.js: {ratios[1]:.2f} (target {TARGET_PYTHON})")
    return ratios


def with_network(client, image, command):
    """The seconds that a command takes in a container with the host's network."""
    settings = client.create_host_config(network_mode="host")
    container = client.create_container(image.id, ["sleep", "600"], host_config=settings)
    try:
        client.start(container)
        client.put_archive(container, HOME, pack(trust_files("")))
        variables = package_variables() | trust_variables(HOME)
        execution = client.exec_create(
            container, ["sh", "-c", command], environment=variables | {"HOME": HOME}, workdir=WORKSPACE
        )
        seconds, _ = timed(lambda: client.exec_start(execution))
        assert client.exec_inspect(execution)["ExitCode"] == 0
        return seconds
    finally:
        client.remove_container(container, force=True)


def timed(work):
    started = time.monotonic()
    result = work()
    return time.monotonic() - started, result


def main(repo):
    client = connect()
    ratio, python = attempt_ratios(repo, client)
    image = ensure_image(client, recipe_for(repo.catalog.protocol().spec, None), print)
    direct, witnessed = [], []
    for _ in range(11):
        direct.append(with_network(client, image, INSTALL))
        bundle = rehearse(repo, INSTALL, sandbox="docker")
        assert bundle.attempt.ending.exit_code == 0
        witnessed.append(bundle.attempt.coding_seconds)
    slowdown = median(witnessed) / median(direct)
    print(f"npm install: {median(direct):.2f} s directly, {median(witnessed):.2f} s through the gateway")
    print(f"Ratio: {slowdown:.2f} (target {TARGET_INSTALL})")
    return ratio > TARGET_ATTEMPT or python > TARGET_PYTHON or slowdown > TARGET_INSTALL


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            sys.exit(main(new_repository(Path(folder) / "benchmark")))
        except BenchError as error:
            sys.exit(str(error))
