"""A trivial attempt in Docker beside a bare container, and `npm install` with and without the gateway."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from bench.attempt.sandboxes import recipe_for
from bench.batch.runner import run_jobs
from bench.model.errors import BenchError
from bench.rehearsal.controls import control
from bench.rehearsal.stage import Rehearsal
from bench.sandbox.engine import connect
from bench.sandbox.image import ensure_image
from bench.sandbox.interface import HOME, WORKSPACE, pack
from bench.sandbox.packages import npm_variables, trust_files, trust_variables
from tests.rehearsing import host_for, job_for, rehearse
from tests.support import new_repository

ROUNDS, ATTEMPTS = 3, 5
TARGET_ATTEMPT, TARGET_INSTALL = 8, 1.3
INSTALL = "npm install resend@6.45.0 mailgun.js@14.0.1 nylas@8.4.0"


def in_bare_container(client, image, command, network="none"):
    """Create, start, exec and remove. Gives the seconds of the exec alone."""
    settings = client.create_host_config(network_mode=network)
    container = client.create_container(image.id, ["sleep", "600"], host_config=settings)
    try:
        client.start(container)
        if network != "none":
            client.put_archive(container, HOME, pack(trust_files("")))
        variables = npm_variables() | trust_variables(HOME)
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
    image = ensure_image(client, recipe_for(repo.catalog.protocol().spec, None), print)
    bare, whole, coding, direct, witnessed = [], [], [], [], []
    host, rehearsal = host_for(repo, "docker"), Rehearsal(script=control("bare-fetch").script)
    rehearse(repo, sandbox="docker")
    for _ in range(ROUNDS):
        bare += [timed(lambda: in_bare_container(client, image, "true"))[0] for _ in range(ATTEMPTS)]
        jobs = [job_for(repo, rehearsal) for _ in range(ATTEMPTS)]
        seconds, report = timed(partial(run_jobs, repo, host, jobs, lambda _: None))
        assert [brief.verdict.outcome for brief in report.results] == ["passed"] * ATTEMPTS
        whole.append(seconds / ATTEMPTS)
        coding += [brief.attempt.coding_seconds for brief in report.results]
    ratio = median(whole) / median(bare)
    print(f"Bare container: {median(bare):.2f} s")
    print(f"Attempt: {median(whole):.2f} s, of which {median(coding):.2f} s on the coding timer")
    print(f"Ratio: {ratio:.1f} (target {TARGET_ATTEMPT})")
    for _ in range(11):
        direct.append(in_bare_container(client, image, INSTALL, "host"))
        bundle = rehearse(repo, INSTALL, sandbox="docker")
        assert bundle.attempt.ending.exit_code == 0
        witnessed.append(bundle.attempt.coding_seconds)
    slowdown = median(witnessed) / median(direct)
    print(f"npm install: {median(direct):.2f} s directly, {median(witnessed):.2f} s through the gateway")
    print(f"Ratio: {slowdown:.2f} (target {TARGET_INSTALL})")
    return ratio > TARGET_ATTEMPT or slowdown > TARGET_INSTALL


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            sys.exit(main(new_repository(Path(folder) / "benchmark")))
        except BenchError as error:
            sys.exit(str(error))
