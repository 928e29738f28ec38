"""`bench import`."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import click

from bench.cli.common import json_option, repository, say, say_json, tell
from bench.cli.option import option
from bench.model.errors import BenchError
from bench.model.text import one_line


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@option("--name", metavar="NAME", help="For the category and its provider, as in acme.")
@option(
    "--operation",
    "chosen",
    metavar="ID",
    multiple=True,
    help="An operationId, or a method and path as in 'POST /notes'. Repeat it for each step, in order.",
)
@option("--host", metavar="HOST", help="The API's host, in place of the one in the file.")
@click.argument("more", metavar="", nargs=-1)
@json_option
def import_(
    file: Path,
    name: str | None,
    chosen: tuple[str, ...],
    host: str | None,
    more: tuple[str, ...],
    as_json: bool,
) -> None:
    """Draft a benchmark of your API from its OpenAPI file.

    FILE is OpenAPI 2.0, 3.0 or 3.1, in JSON or YAML. The category NAME, its protocol NAME/1.0.0 and the
    provider NAME are written to protocols/NAME. Without --operation, the file's operations are listed.
    """
    from bench.openapi.draft import import_api

    if more and len(chosen) != 1:
        raise click.UsageError(f"Put --operation before each step, {one_line(more[0], 80)!r} too.")
    if chosen and not name:
        raise click.UsageError("Give --name, for the category and its provider.")
    try:
        if not (chosen and name):
            _list(file, as_json)
            return
        found = repository()
        draft = import_api(found.catalog, file, name, [*chosen, *more], host, datetime.now(UTC).date())
    except RecursionError:
        raise BenchError(f"{file} nests too deeply to be read. Check that it is the right file.") from None
    files = [path.relative_to(found.root).as_posix() for path in draft.files]
    if as_json:
        say_json(asdict(draft) | {"files": files})
        return
    sections = {
        "Wrote": files,
        "Guessed": draft.guessed,
        "To decide before a study or a live attempt": draft.undecided,
    }
    say("\n\n".join("\n  ".join([f"{heading}:", *lines]) for heading, lines in sections.items() if lines))
    tell(f"\nNext:\n  bench run {draft.name} --rehearse --agent script --sandbox local")
    tell(f"  bench run {draft.name} --lab")
    tell("Read the job in prompt.md, and reword it as a customer would. See docs/import.md.")


def _list(file: Path, as_json: bool) -> None:
    from bench.openapi.files import Source
    from bench.openapi.operations import list_operations

    rows = [(each.id, each.method, each.path or "/", each.summary) for each in list_operations(Source(file))]
    if as_json:
        say_json(
            {"operations": [dict(zip(("id", "method", "path", "summary"), row, strict=True)) for row in rows]}
        )
        return
    # A table of thousands of rows would take longer than reading the file.
    width = min(40, max(len(row[0]) for row in rows))
    for name, method, path, summary in rows:
        say(f"{one_line(name, 200):<{width}}  {method:<6} {one_line(path, 200)}  {summary}".rstrip())
    tell("\nChoose the job's steps, in order: --name NAME --operation ID --operation ID")
