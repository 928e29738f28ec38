"""The wheel, built from the sdist and installed outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from bench import __version__
from bench.archive.git import git
from bench.archive.shipped import shipped_files
from tests.support import PROJECT

REHEARSE = ("--rehearse", "--agent", "script", "--sandbox", "local", "--json")


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, input="", timeout=300, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", out, PROJECT)
    return next(out.glob("*.whl"))


def install(wheel, folder):
    """Borrows our dependencies. A folder named in a .pth file does not bring its editable installs along."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return python


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_works_in_an_empty_folder(wheel, tmp_path):
    sources = git(PROJECT, "ls-files", "bench", "site_gen").splitlines()
    shipped = [f"bench/shipped/{path.as_posix()}" for path in shipped_files()]
    assert {*sources, *shipped} <= set(zipfile.ZipFile(wheel).namelist())

    python, folder = install(wheel, tmp_path / "venv"), tmp_path / "mine"
    folder.mkdir()
    here = {"cwd": folder, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    bench = python.with_name("bench")
    assert Path(run(python, "-c", "import bench; print(bench.__file__)", **here)).is_relative_to(tmp_path)
    assert __version__ in run(bench, "--version", **here)

    run(bench, "init", **here)
    git(folder, "config", "user.name", "Test operator")
    git(folder, "config", "user.email", "operator@example.invalid")
    (attempt,) = json.loads(run(bench, "run", "resend", *REHEARSE, "--commit", **here))["attempts"]
    assert attempt["outcome"] == "passed", attempt["reason"]
    assert attempt["run_id"] in git(folder, "ls-files")
    run(bench, "verify", **here)
    run(bench, "site", "build", "--out", "site", **here)
    assert any(attempt["run_id"] in str(page) for page in (folder / "site").rglob("*.html"))

    run(bench, "init", "--category", "sms", "--category", "payments", "--category", "notes", **here)
    library = PROJECT / "tests" / "openapi" / "library.yaml"
    run(bench, "import", library, "--name", "shelf", "--operation", "createReader", **here)
    for chosen in (
        ["twilio", "--script", "sms-twilio"],
        ["stripe"],
        ["notes-example"],
        ["shelf", "--language", "python"],
    ):
        (attempt,) = json.loads(run(bench, "run", *chosen, *REHEARSE, **here))["attempts"]
        assert attempt["outcome"] == "passed", attempt["reason"]
    run(bench, "verify", **here)
