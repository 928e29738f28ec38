"""The little that the tool asks of git."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from bench.archive.desktop import is_desktop_file
from bench.archive.files import write_whole
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.parsing import R, parse_document, to_record
from bench.model.text import one_line

_PATHS_AT_ONCE = 200


def git(root: Path, *arguments: str) -> str:
    """Runs git and returns what it printed. A failure raises with git's own words."""
    return _run(root, *arguments).decode(errors="replace")


def read_committed(model: type[R], folder: Path, commit: str, name: str) -> R:
    """The record in a file as this commit has it."""
    source = f"{commit}:./{name}"
    text = git(folder, "cat-file", "blob", source).removeprefix("\ufeff")
    return to_record(model, parse_document(text, source), source)


def _run(
    root: Path, *arguments: str, given: bytes = b"", env: Mapping[str, str] | None = None, asks: bool = False
) -> bytes:
    try:
        # Unless it may ask for a passphrase, git gets no terminal, so that Ctrl-C cannot end it halfway.
        done = subprocess.run(
            ["git", "--literal-pathspecs", "-C", str(root), *arguments],
            input=given,
            capture_output=True,
            start_new_session=not asks,
            env={**os.environ, **(env or {})},
        )
    except FileNotFoundError as error:
        raise BenchError("git is not installed. Install it and try again.") from error
    if done.returncode:
        words = one_line((done.stderr or done.stdout).decode(errors="replace"))
        raise BenchError(f"`git {arguments[0]}` failed in {root}: {words}")
    return done.stdout


def uncommitted(root: Path, *names: str) -> list[str]:
    """The files at these paths that differ from the last commit, or are new."""
    status = git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *names)
    return [line[3:] for line in status.split("\0") if line and not is_desktop_file(line[3:])]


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
    """Commits these paths byte for byte, and nothing else; whatever else is staged stays staged.

    Evidence is hashed, so no filter is applied, and what a hook changes is put back. A hook may refuse.
    """
    root = Path(git(repository.root, "rev-parse", "--show-toplevel").removesuffix("\n"))
    names = [os.path.relpath(path.parent.resolve() / path.name, root) for path in paths]
    with FileLock(repository.private("locks") / "git"), tempfile.TemporaryDirectory() as folder:
        blobs, exact = _store(root, names), {"GIT_INDEX_FILE": f"{folder}/index"}
        if git(root, "rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--"):
            _run(root, "read-tree", "HEAD", env=exact)
        before = _run(root, "write-tree", env=exact)
        _stage(root, names, blobs, exact)
        tree = _run(root, "write-tree", env=exact)
        _stage(root, names, blobs)
        if tree == before:
            return
        signs = git(root, "config", "--type=bool", "--default=false", "commit.gpgsign").strip() == "true"
        command = "commit", "--quiet", "--allow-empty", "--file=-"
        try:
            with _restoring(root, blobs):
                _run(root, *command, "--only", "--", *names, given=message.encode(), asks=signs)
            if _run(root, "rev-parse", "HEAD^{tree}") != tree:
                written = _run(root, "log", "--max-count=1", "--no-show-signature", "--format=%B")
                amend = "-c", f"core.hooksPath={os.devnull}", *command, "--amend"
                _run(root, *amend, given=written, env=exact, asks=signs)
        finally:
            _stage(root, names, blobs)


def _store(root: Path, names: Sequence[str]) -> dict[str, str]:
    """Gives git each file at these paths as it is. Returns each file's blob."""
    found = {file for name in names for file in (root / name, *(root / name).rglob("*")) if file.is_file()}
    files = sorted(file.relative_to(root).as_posix() for file in found if not is_desktop_file(file))
    blobs: list[str] = []
    for start in range(0, len(files), _PATHS_AT_ONCE):
        blobs += git(root, "hash-object", "-w", "--no-filters", "--", *files[start:][:_PATHS_AT_ONCE]).split()
    return dict(zip(files, blobs, strict=True))


def _stage(
    root: Path, names: Sequence[str], blobs: Mapping[str, str], env: Mapping[str, str] | None = None
) -> None:
    _run(root, "rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *names, env=env)
    entries = "".join(f"100644 {blob}\t{file}\0" for file, blob in blobs.items())
    _run(root, "update-index", "-z", "--index-info", given=os.fsencode(entries), env=env)


@contextmanager
def _restoring(root: Path, blobs: Mapping[str, str]) -> Iterator[None]:
    def changed_at(file: str) -> int | None:
        return (root / file).stat().st_ctime_ns if (root / file).exists() else None

    before = {file: changed_at(file) for file in blobs}
    try:
        yield
    finally:
        for file, blob in blobs.items():
            if changed_at(file) != before[file]:
                write_whole(root / file, _run(root, "cat-file", "blob", blob))
