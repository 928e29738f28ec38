"""The little that the tool asks of git."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.text import one_line


def git(root: Path, *arguments: str) -> str:
    """Runs git and returns what it printed. A failure raises with git's own words."""
    try:
        # In a session of its own, so that Ctrl-C cannot end it halfway and leave the index locked.
        done = subprocess.run(
            ["git", "--literal-pathspecs", "-C", str(root), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise BenchError("git is not installed. Install it and try again.") from error
    if done.returncode:
        words = one_line((done.stderr or done.stdout).decode(errors="replace"))
        raise BenchError(f"`git {arguments[0]}` failed in {root}: {words}")
    return done.stdout.decode(errors="replace")


def commit_obstacle(root: Path) -> str | None:
    """Why a commit would fail here, with the next step."""
    try:
        git(root, "rev-parse", "--git-dir")
    except BenchError:
        return f"{root} is not a git repository, so nothing can be committed. Run `git init` there."
    try:
        git(root, "var", "GIT_COMMITTER_IDENT")
    except BenchError:
        return "git does not know who commits. Set user.name and user.email with `git config`."
    return None


def commit(repository: Repository, paths: Sequence[Path], message: str) -> None:
    """Commits these paths and nothing else; whatever else is staged stays staged."""
    names = [str(path) for path in paths]
    with FileLock(repository.private("locks") / "git"):
        git(repository.root, "add", "--force", "--all", "--", *names)
        if git(repository.root, "status", "--porcelain", "--", *names):
            git(repository.root, "commit", "--quiet", "--only", "--message", message, "--", *names)
