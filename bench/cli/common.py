"""What commands share: printing and asking.

All output passes through here, so that foreign text cannot steer a terminal. Questions go to stderr.
"""

import gc
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from bench.cli.option import option
from bench.model.errors import BenchError
from bench.model.language import LanguageName
from bench.model.text import visible

if TYPE_CHECKING:
    from bench.archive.repository import Repository

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def _set_mode(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    mode = "lab" if option.name == "lab" else "rehearsal"
    if is_given and context.params.setdefault("mode", mode) != mode:
        raise click.UsageError("--lab does not go with --rehearse, which scripts the model.")


def cost_option(name: str, words: str, *, liftable: bool = True) -> Decorator:
    """A limit in US dollars. Where it may be lifted, also `none`."""

    def parse(_context: click.Context, _option: click.Parameter, typed: str | None) -> float | str | None:
        text = typed and typed.strip().lower()
        if text is None or (liftable and text == "none"):
            return text
        with suppress(ValueError):
            if 0 <= (amount := float(text.removeprefix("$"))) <= 1e6 and (amount or liftable):
                return amount
        amounts = "up to 1000000, such as 0.50, or `none`" if liftable else "above 0, such as 2"
        raise click.BadParameter(f"give an amount in US dollars {amounts}.")

    return option(name, metavar="USD|none" if liftable else "USD", callback=parse, help=words)


def _check_server(_context: click.Context, _option: click.Parameter, typed: str | None) -> str | None:
    if typed is None:
        return None
    from bench.gateway.own_server import parse_server

    return parse_server(typed).shown


_mode_flag = partial(click.option, is_flag=True, expose_value=False, callback=_set_mode)
rehearse_option = _mode_flag("--rehearse", help="Simulate the provider and the model. It is never ranked.")
server_option = option(
    "--server", metavar="URL", callback=_check_server, help="Your own server, in place of the simulator."
)
yes_option = option("--yes", "-y", is_flag=True, help="Do not ask before a live run or using a server.")


def choice_options(*, repeatable: bool = False) -> Decorator:
    """Where they are repeatable, the command gets `protocols`, `models` and `languages`."""

    def axis(name: str, words: str, **details: Any) -> Decorator:
        more = " Repeat it to plan a matrix." * repeatable
        return option(f"--{name}", name + "s" * repeatable, multiple=repeatable, help=words + more, **details)

    return _together(
        axis("protocol", "By default the one in bench.toml.", metavar="VERSION"),
        option("--agent", metavar="NAME", help="By default the one in bench.toml; `script` in a rehearsal."),
        axis("model", "A name under [models] in bench.toml, or a model's ID.", metavar="NAME"),
        axis("language", "By default node.", type=click.Choice(get_args(LanguageName), case_sensitive=False)),
        _mode_flag("--lab", help="A real agent and model, against a simulated provider."),
    )


reach_options = _together(
    option(
        "--endpoint",
        metavar="URL",
        help="The model server's base URL. Its key, if it needs one, is BENCH_MODEL_KEY.",
    ),
    server_option,
    option("--no-web", is_flag=True, help="Let the agent reach only the package registry."),
)
jobs_option = option("--jobs", type=click.IntRange(1, 64), help="Attempts at a time.")
running_options = _together(
    jobs_option,
    cost_option("--max-cost", "Stop and pause once this is spent in all."),
    cost_option("--max-attempt-cost", "Stop an attempt at this cost, by default 5. It then does not count."),
    option("--sandbox", type=click.Choice(["docker", "local"], case_sensitive=False), help="Where it runs."),
    yes_option,
)
json_option = option("--json", "as_json", is_flag=True, help="Print one JSON document.")

by_option = option("--by", metavar="NAME", help="Who is recorded. By default git's user.name.")


def start_folder() -> Path:
    folder: Path = click.get_current_context().find_root().obj
    return folder


def repository() -> "Repository":
    from bench.archive.repository import Repository

    return Repository.find(start_folder())


def collect_garbage_less_often() -> None:
    """For a command that reads every attempt. It keeps what it reads, so most collections only cost time."""
    gc.set_threshold(20_000)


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


def ask(question: str, **options: Any) -> Any:
    return click.prompt(question, err=True, **options)


def ask_words(question: str) -> str:
    while not (words := str(ask(question, default="", show_default=False)).strip()):
        tell("This needs an answer.")
    return words


@contextmanager
def answers_or(flags: str) -> Iterator[None]:
    """Where nobody is there to answer, says which flags do instead."""
    try:
        yield
    except click.Abort as error:
        if isinstance(error.__context__, EOFError):
            click.echo(err=True)
            raise BenchError(
                f"The input ended before the answer. Without a terminal, give {flags}."
            ) from error
        raise


def confirm_run() -> None:
    """Raises unless the person agrees to what was just announced."""
    tell("To skip this question, pass --yes.")
    with answers_or("--yes"):
        if not click.confirm("Go ahead?", err=True):
            raise BenchError("Nothing was started, as the run was not confirmed.")
