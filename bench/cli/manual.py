"""The manual's page of commands, from their own help: `python -m bench.cli.manual > docs/commands.md`."""

import inspect
from collections.abc import Iterator

import click

from bench.cli import main

PREFACE = """\
<!-- Generated. After changing a command: python -m bench.cli.manual > docs/commands.md -->

# Commands

Results go to stdout, and progress and errors to stderr. Every command takes `--help`.
The [exit statuses](settings.md#exit-status) are the same for all.
"""


def commands_page() -> str:
    return "\n".join([PREFACE, *_sections(click.Context(main, info_name="bench"))])


def _sections(context: click.Context) -> Iterator[str]:
    command = context.command
    path = context.command_path
    yield f"{'###' if context.parent and context.parent.parent else '##'} {path}\n"
    if command.help:
        yield inspect.cleandoc(command.help).replace("\b\n", "") + "\n"
    yield f"```text\n{' '.join([path, *command.collect_usage_pieces(context)])}\n```\n"
    records = (param.get_help_record(context) for param in command.params if isinstance(param, click.Option))
    if options := [record for record in records if record]:
        rows = [f"| `{name.replace('|', ', ')}` | {text.replace('|', ', ')} |" for name, text in options]
        yield "\n".join(["| Option | Meaning |", "|---|---|", *rows, ""])
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if (child := command.get_command(context, name)) and not child.hidden:
                yield from _sections(click.Context(child, context, name))


if __name__ == "__main__":
    print(commands_page(), end="")
