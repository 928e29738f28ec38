"""`bench init`."""

import shlex
from pathlib import Path

import click

from bench.cli.common import json_option, say, say_json, start_folder, tell
from bench.model.text import counted

KEPT_SHOWN = 10


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@json_option
def init(folder: Path | None, as_json: bool) -> None:
    """Start a benchmark repository.

    Lays down settings, protocols, docs, mkdocs.yml and workflows in DIR, by default the current folder.
    It overwrites nothing, and runs `git init` if DIR is in no repository.
    """
    from bench.archive.init import init_repository

    folder = (folder or start_folder()).absolute()
    done = init_repository(folder)
    for name, line in done.lacking:
        tell(f"Your {name} was kept, and lacks the line `{line}`. Add it before you commit.")
    if as_json:
        written, kept = ([path.as_posix() for path in paths] for paths in (done.written, done.kept))
        say_json({"folder": str(folder), "written": written, "kept": kept, "started_git": done.started_git})
        return
    git = ", a new git repository" if done.started_git else ""
    say(f"Wrote {counted(len(done.written), 'file')} in {folder}{git}.")
    if done.kept:
        names = ", ".join(map(str, done.kept[:KEPT_SHOWN])) + (", …" if len(done.kept) > KEPT_SHOWN else "")
        say(f"Kept {counted(len(done.kept), 'existing file')}: {names}")
    if done.written:
        tell("\nNext:")
        if folder != Path.cwd():
            tell(f"  cd {shlex.quote(str(folder))}")
        tell('  git add . && git commit -m "Start a benchmark"')
        tell("  bench run resend --rehearse --agent script --sandbox local")
        tell("  bench site build")
        tell("docs/own-benchmark.md leads on to a published site.")
