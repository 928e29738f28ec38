"""`bench intervene`."""

from datetime import UTC, datetime
from typing import Literal

import click

from bench.cli.common import repository, say
from bench.model.text import one_line


@click.command()
@click.argument("run_id")
@click.option(
    "--kind",
    type=click.Choice(["authorisation", "captcha"], case_sensitive=False),
    default="authorisation",
    show_default=True,
    help="The method allows no other help.",
)
@click.option("--by", default="the operator", show_default=True, help="Who helped.")
@click.option("--note", default="", help="What was done.")
def intervene(run_id: str, kind: Literal["authorisation", "captcha"], by: str, note: str) -> None:
    """Timestamp human help during an attempt."""
    from bench.attempt.journal import running_journal
    from bench.model.attempt import Intervention

    now = datetime.now(UTC)
    journal = running_journal(repository(), run_id)
    journal.add_intervention(Intervention(at=now, kind=kind, by=one_line(by, 100), note=one_line(note, 1000)))
    say(f"Recorded help with {journal.folder.name} at {now:%H:%M:%S} UTC. Its bundle will show it.")
