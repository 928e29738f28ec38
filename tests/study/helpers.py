"""Runs commands in this process, and forges records as a dishonest contributor would."""

import hashlib
import json
import shutil
from contextlib import contextmanager
from datetime import timedelta

from click.testing import CliRunner

from bench.archive.git import git
from bench.archive.records import read_study
from bench.cli import main
from bench.study.schedule import due
from bench.study.state import read_study_state
from tests import synthetic


def cli(repo, *arguments, status=0, input="", env=None):
    done = CliRunner().invoke(
        main,
        ["--root", str(repo.root), *map(str, arguments)],
        input=input,
        env={"GITHUB_ACTIONS": None, "GITHUB_STEP_SUMMARY": None} | (env or {}),
        catch_exceptions=False,
    )
    assert done.exit_code == status, done.output
    return done


def cli_json(repo, *arguments, **options):
    return json.loads(cli(repo, *arguments, "--json", **options).stdout)


def faults(repo, *arguments):
    """The messages of a verification that must fail."""
    return [fault["message"] for fault in cli_json(repo, "verify", *arguments, status=1)["faults"]]


def says(messages, *parts):
    return any(all(part in message for part in parts) for message in messages)


def state(repo, name):
    return read_study_state(repo, read_study(repo, name))


def run_due(repo, name, stories=(), *, smoke=False, shard=None):
    """Stands in for the runner. Attempts pass once `stories` runs out."""
    entry, stories = read_study(repo, name), iter(stories)
    return [
        synthetic.add_attempt(
            repo,
            attempt.provider.name,
            next(stories, "passed"),
            run_id=attempt.run_id,
            link=attempt.study,
            at=entry.spec.planned_at + timedelta(microseconds=int(attempt.run_id[-8:], 16)),
            protocol=entry.spec.protocol.version,
            model=entry.spec.model,
        )
        for attempt in due(repo, entry, smoke=smoke, shard=shard).attempts
    ]


def commit_all(repo, message="Publish"):
    git(repo.root, "add", "--all")
    git(repo.root, "commit", "--allow-empty", "--message", message)


def rehash(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    for entry in manifest["files"]:
        content = (folder / entry["path"]).read_bytes()
        entry.update(size=len(content), sha256=hashlib.sha256(content).hexdigest())
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def forge(path, change):
    """Changes a bundle's JSON file in place, and recomputes the hashes."""
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=2) + "\n")
    rehash(path.parent)


@contextmanager
def restored(folder):
    """Puts a shared bundle's files back as they were."""
    before = {path: path.read_bytes() for path in folder.iterdir()}
    try:
        yield
    finally:
        for path, content in before.items():
            path.write_bytes(content)


def copy_bundle(folder, run_id):
    """With the run ID replaced throughout and the hashes recomputed."""
    copy = folder.with_name(run_id)
    shutil.copytree(folder, copy)
    for path in copy.iterdir():
        path.write_bytes(path.read_bytes().replace(folder.name.encode(), run_id.encode()))
    rehash(copy)
    return copy
