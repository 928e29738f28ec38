"""What commands share. Everything printed passes through here, so foreign text cannot steer a terminal."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bench.model.text import visible

if TYPE_CHECKING:
    from bench.archive.repository import Repository

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def start_folder() -> Path:
    folder: Path = click.get_current_context().find_root().obj
    return folder


def repository() -> "Repository":
    from bench.archive.repository import Repository

    return Repository.find(start_folder())


def say(text: str = "") -> None:
    """A result, on stdout."""
    click.echo(visible(text))


def tell(text: str = "") -> None:
    """Progress or advice, on stderr."""
    click.echo(visible(text), err=True)


def say_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The last column wraps in a terminal. The others are never cut, so IDs can be copied."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[visible(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns[:-1]:
        column.no_wrap = True
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console()
    fixed = sum(widths[:-1]) + 2 * len(widths)
    console.width = max(console.width, fixed + 30) if console.is_terminal else fixed + widths[-1]
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
