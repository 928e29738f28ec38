"""`bench review`, `bench regrade` and `bench withdraw`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from bench.cli.common import answers_or, ask_words, by_option, repository, say, say_table, tell
from bench.cli.option import option
from bench.cli.status import say_step
from bench.model.text import counted, visible

if TYPE_CHECKING:
    from bench.archive.repository import Repository
    from bench.study.state import AttemptState

reason_option = option("--reason", metavar="TEXT", help="Why. It is published.")


@click.command()
@click.argument("run_ids", nargs=-1, metavar="[RUN_ID]...")
@option(
    "--study",
    metavar="NAME",
    help="A study or matrix: its smoke attempts that wait, or else the unreviewed ones.",
)
@option("--accept", is_flag=True, help="Accept without showing or asking.")
@option("--reject", is_flag=True, help="Reject without showing or asking.")
@reason_option
@by_option
def review(
    run_ids: tuple[str, ...],
    study: str | None,
    accept: bool,
    reject: bool,
    reason: str | None,
    by: str | None,
) -> None:
    """Read attempts, and record who accepted or rejected each and why.

    For a smoke attempt this is the operator's sign-off; for any other, the maintainer's review.
    A rejected attempt stays published.
    """
    if bool(run_ids) == (study is not None):
        raise click.UsageError("Give either run IDs or --study NAME. `bench status` lists both.")
    if accept and reject:
        raise click.UsageError("Give only one of --accept and --reject.")
    if (accept or reject) and reason is None:
        raise click.UsageError("Say why with --reason TEXT.")
    from bench.archive.changes import unpublished
    from bench.archive.matrices import read_plans
    from bench.study import review as reviewing
    from bench.study.state import read_study_state
    from bench.study.status import next_step
    from bench.study.user_text import author

    repo = repository()
    by = author(repo, by, "--by")
    entries = read_plans(repo, study).members if study is not None else ()
    attempts = reviewing.attempts_to_review(repo, run_ids, entries)
    if warning := reviewing.early_review_warning(repo, attempts):
        tell(warning)
    if not attempts:
        say("No attempt waits for a review.")
    with answers_or("--accept or --reject, and --reason"):
        review_each(repo, attempts, by, "accept" if accept else "reject" if reject else None, reason)
    if entries:
        say_step(next_step(repo, [read_study_state(repo, entry) for entry in entries], unpublished(repo)))
    else:
        tell("`bench status` gives the next step.")


@click.command()
@click.argument("run_ids", nargs=-1, metavar="[RUN_ID]...")
@reason_option
@by_option
def regrade(run_ids: tuple[str, ...], reason: str | None, by: str | None) -> None:
    """Derive verdicts again, by default all, and record those that differ.

    It uses today's judge and each provider's newest frozen revision. Both verdicts stay on view.
    """
    from bench.study import review as reviewing
    from bench.study.user_text import author

    repo = repository()
    by = author(repo, by, "--by")
    chosen = list(dict.fromkeys(map(repo.find_run, run_ids))) or repo.run_ids()
    with answers_or("--reason"):
        reason = ask_words("What did the judge misread") if reason is None else reason
    changed = 0
    for run_id in chosen:
        if verdicts := reviewing.regrade(repo, run_id, by=by, reason=reason):
            changed += 1
            say(f"{run_id}: was {verdicts[0].outcome}, is {verdicts[1].outcome}. {verdicts[1].reason}")
    say(f"Judged {counted(len(chosen), 'attempt')} again; {counted(changed, 'verdict')} changed.")
    if changed:
        tell("`bench submit` prepares the pull request.")


@click.command()
@click.argument("run_id")
@option("--purge", is_flag=True, help="Also delete its evidence, for private data. The manifest stays.")
@option("--yes", is_flag=True, help="Do not ask before a purge.")
@reason_option
@by_option
def withdraw(run_id: str, purge: bool, yes: bool, reason: str | None, by: str | None) -> None:
    """Retract an attempt, with a reason. A withdrawn pass counts as not passed."""
    from bench.study import review as reviewing
    from bench.study.user_text import author

    repo = repository()
    run_id, by = repo.find_run(run_id), author(repo, by, "--by")
    with answers_or("--reason, and --yes for a purge"):
        reason = ask_words("Why is it withdrawn") if reason is None else reason
        question = f"Delete the evidence of {run_id}? Whatever its outcome, it will count as not passed"
        if purge and not yes and not click.confirm(question, err=True):
            raise click.ClickException("Nothing was withdrawn or deleted.")
    reviewing.withdraw(repo, run_id, purge=purge, by=by, reason=reason)
    say(f"{run_id} is withdrawn" + (", and only its manifest is left." if purge else ". Its evidence stays."))
    if purge:
        tell("Earlier commits still hold the files. Revoke any key, and rewrite git's history if need be.")
    tell("`bench submit` prepares the pull request.")


def review_each(
    repo: "Repository",
    attempts: "Sequence[AttemptState]",
    by: str,
    decision: str | None = None,
    reason: str | None = None,
) -> None:
    """Records a decision on each attempt, and asks for what is not given. A person may skip or quit."""
    from bench.study import review as reviewing

    for place, attempt in enumerate(attempts, 1):
        choice = decision or _decide(repo, attempt, place, len(attempts))
        if choice == "all":
            rest = attempts[place - 1 :]
            say_table(["Attempt", "Outcome"], [[each.run_id, each.outcome] for each in rest])
            why = reason or ask_words(f"Why do you accept {counted(len(rest), 'attempt')}")
            review_each(repo, rest, by, "accept", why)
        if choice in ("all", "quit"):
            return
        if choice != "skip":
            is_final = choice == "reject" and reviewing.role_for(repo, attempt) == "maintainer"
            question = "A rejection is final, and Ctrl-C records nothing. Why" if is_final else "Why"
            why = ask_words(question) if reason is None else reason
            path = reviewing.review(repo, attempt, accepted=choice == "accept", by=by, reason=why)
            say(f"{attempt.run_id} ({attempt.outcome}): {choice}ed by {by}, in {path.relative_to(repo.root)}")


def _decide(repo: "Repository", attempt: "AttemptState", place: int, total: int) -> str:
    from bench.study.review_text import review_text

    heading = f"{attempt.run_id} ({place} of {total})"
    click.echo_via_pager(visible(f"\n#### {heading}\n\n{review_text(repo, attempt)}"))
    tell(f"{heading}: {attempt.outcome}")  # A pager takes its text off the screen.
    while True:
        typed = ask_words("[a]ccept, [r]eject, [s]kip, [q]uit, or accept [all] that are left").lower()
        for choice in ("accept", "all", "reject", "skip", "quit"):
            if choice.startswith(typed):
                return choice
        tell("Type a, r, s, q or all.")
