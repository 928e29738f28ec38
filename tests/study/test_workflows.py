import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bench.archive.git import git
from tests.study.helpers import commit_all
from tests.support import PROJECT

WORKFLOWS = PROJECT / ".github" / "workflows"
TOOLS = Path(sys.executable).parent


def workflow(name):
    return yaml.safe_load((WORKFLOWS / f"{name}.yml").read_text())


def recorder(folder, name, reply=""):
    """A program on PATH that only notes its arguments."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f'#!/bin/sh\necho "$*" >> "{folder}/{name}.log"\n{reply}\n')
    (folder / name).chmod(0o755)
    return {**os.environ, "PATH": f"{folder}:{TOOLS}:{os.environ['PATH']}"}, folder / f"{name}.log"


def test_actionlint_finds_nothing():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    done = subprocess.run(["actionlint", *WORKFLOWS.iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_zizmor_finds_nothing():
    command = [TOOLS / "zizmor", "--offline", "--persona=pedantic", "--strict-collection", WORKFLOWS]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_submission_meets_only_the_bases_code_and_no_secret():
    [job] = workflow("submission")["jobs"].values()
    assert job["permissions"] == {"contents": "read"} and "secrets." not in json.dumps(job)
    assert job["steps"][0]["with"]["ref"] == "${{ github.base_ref }}"
    install, check = [step["run"] for step in job["steps"] if "run" in step]
    assert install.startswith("sh base/") and check.startswith("bench --root submission verify --base")


def install(folder, tmp_path):
    environment, log = recorder(tmp_path / "bin", "python")
    script = folder / ".github" / "install-bench.sh"
    done = subprocess.run(["sh", script], env=environment | {"TMPDIR": str(tmp_path)}, capture_output=True)
    return done, log.read_text().splitlines() if log.exists() else []


def test_the_source_repository_installs_itself(tmp_path):
    _, (requirements, itself) = install(PROJECT, tmp_path)
    assert requirements.endswith(f"{PROJECT}/requirements.txt") and itself.endswith(f"--no-deps {PROJECT}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_another_repository_installs_the_commit_that_it_pins(repo, tmp_path, encoding):
    pinned = git(repo.root, "rev-parse", "HEAD").strip()
    commit_all(repo, "Later")
    pin = shutil.copytree(PROJECT / ".github", tmp_path / "own" / ".github") / "bench-source.txt"
    pin.write_text(f"{pin.read_text()} file://{repo.root}@{pinned} \n", encoding=encoding, newline="\r\n")
    _, (_, itself) = install(tmp_path / "own", tmp_path)
    assert git(Path(itself.split()[-1]), "rev-parse", "HEAD").strip() == pinned


@pytest.mark.parametrize("line", ["", "api-agent-bench", "file:///nowhere@main"])
def test_nothing_is_installed_without_a_commit(tmp_path, line):
    pin = shutil.copytree(PROJECT / ".github", tmp_path / "own" / ".github") / "bench-source.txt"
    pin.write_text(pin.read_text() + line)
    done, calls = install(tmp_path / "own", tmp_path)
    assert done.returncode == 1 and b"bench-source.txt" in done.stderr and calls == []
