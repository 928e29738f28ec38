"""What a change does to published results, beyond adding attempts. A maintainer reads this first.

Each effect is one line of Markdown. Text that a contributor chose appears only in code spans.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from bench.archive.changes import Change, copy_of
from bench.archive.conditions import read_planned
from bench.archive.records import FACTS, read_note, read_report
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.markdown import code_span
from bench.model.review import Note, Regrade, Review, Withdrawal
from bench.model.setup import SetupReport
from bench.model.text import counted
from bench.study.state import AttemptState, StudyState, read_attempt_state, study_state

_MOST_LISTED = 12
_WITHHELD = "export-refused"


def effects_of(
    repository: Repository,
    change: Change,
    states: Mapping[str, AttemptState],
    studies: Collection[StudyState],
) -> list[str]:
    """The gravest come first. The change must be free of faults."""
    notes = [read_note(repository.root / name) for name in change.added_under("data/reviews")]
    before = _states_before(repository, change, states, {note.run_id for note in notes})
    new = [states[run_id] for run_id in sorted(change.new_attempts)]
    lines = [
        *_removed_evidence(change, notes, new, before),
        *(line for study in studies for line in _moved_rates(study, study_state(study.entry, before))),
        *_decisions(notes, states, before),
        _listing("Runs again, after a harness error that does not count", _replaced(change, studies)),
        _listing(
            "Nobody can read what was tested, since `conditions/` lacks these as they were planned",
            _unpublished_conditions(repository, change, studies),
        ),
        *_provider_records(repository, change),
        _listing(
            "Changes files outside the records, which can alter verdicts, rankings or this check",
            map(code_span, change.outside_records),
        ),
    ]
    return [line for line in lines if line]


def rate(study: StudyState) -> str:
    """The pass rate, without rejected or withdrawn passes. As in a ranking, only the baseline enters."""
    ranked = study.baseline.attempts
    return f"{sum(a.passed for a in ranked)} of {sum(a.counts for a in ranked)}"


def _states_before(
    repository: Repository, change: Change, states: Mapping[str, AttemptState], noted: Collection[str]
) -> dict[str, AttemptState]:
    """Attempts with new notes are read from git, since a purge leaves nothing of them in the work tree."""
    before = {run_id: state for run_id, state in states.items() if run_id not in change.new_attempts}
    if changed := [run_id for run_id in noted if run_id in before]:
        paths = [f"data/{folder}/{run_id}" for run_id in changed for folder in ("runs", "reviews")]
        with copy_of(repository, change.parted, paths) as base:
            before |= {run_id: read_attempt_state(base, run_id) for run_id in changed}
    return before


def _removed_evidence(
    change: Change, notes: Iterable[Note], new: Iterable[AttemptState], before: Mapping[str, AttemptState]
) -> Iterator[str | None]:
    purged = {note.run_id for note in notes if isinstance(note, Withdrawal) and note.purged}
    yield _listing(
        "This deletes evidence. Each of these is purged to its manifest, and counts as not passed",
        (
            f"`{run_id}` ({before[run_id].outcome if run_id in before else 'outcome never seen'})"
            for run_id in purged
        ),
    )
    withheld = (a for a in new if a.summary and _WITHHELD in (f.cause for f in a.summary.attempt.faults))
    yield _listing("The runner withheld the evidence of", (f"`{attempt.run_id}`" for attempt in withheld))
    yield _listing(
        "Removes attestations, so that their attempts become self-reported",
        (code_span(name) for name in change.removed if name.startswith("data/attestations/")),
    )
    if not change.new_attempts:
        yield _listing(
            "Attests attempts that are published", map(code_span, change.added_under("data/attestations"))
        )


def _moved_rates(after: StudyState, before: StudyState) -> Iterator[str]:
    name = after.entry.name
    for provider in after.entry.spec.providers if before.attempts else ():
        old, new = (rate(study.only(provider.name)) for study in (before, after))
        if old != new:
            yield f"In the study {name}, {provider.name} goes from {old} passed to {new}."
    waits = after.entry.spec.waits_for_sign_off  # Then its repetitions show that it was signed off.
    was_ready, is_ready = (s.complete and s.reviewed and (waits or s.signed_off) for s in (before, after))
    if is_ready and not was_ready:
        yield f"Completes the review of the study {name}, which a ranking waits for."
    if was_ready and not is_ready:
        yield f"Takes a sign-off from the study {name}, which a ranking needs."


def _decisions(
    notes: Collection[Note], states: Mapping[str, AttemptState], before: Mapping[str, AttemptState]
) -> Iterator[str | None]:
    def named(note: Note) -> str:
        earlier, now = before.get(note.run_id), states[note.run_id].outcome
        moved = f"{earlier.outcome}, now " if earlier and earlier.outcome != now else ""
        return f"`{note.run_id}` ({moved}{now})"

    reviews = [note for note in notes if isinstance(note, Review)]
    yield _listing("Withdraws", (named(n) for n in notes if isinstance(n, Withdrawal) and not n.purged))
    yield _listing("Rejects", (named(review) for review in reviews if review.decision == "rejected"))
    yield _listing("Regrades", (named(note) for note in notes if isinstance(note, Regrade)))
    yield _listing(
        "Records decisions under names that this check cannot confirm",
        (code_span(note.by) for note in notes if note.run_id in before),
    )


def _replaced(change: Change, studies: Iterable[StudyState]) -> Iterator[str]:
    for study in studies:
        for slot in study.slots:
            for earlier, later in pairwise(slot.attempts):
                if later.run_id in change.new_attempts and not slot.is_smoke and earlier.summary:
                    yield f"`{earlier.run_id}` ({code_span(earlier.summary.verdict.cause or '')})"


def _unpublished_conditions(
    repository: Repository, change: Change, studies: Iterable[StudyState]
) -> Iterator[str]:
    submitted = [study for study in studies if study.run_ids & change.new_attempts]
    for ref in {ref for study in submitted for ref in study.entry.spec.conditions}:
        try:
            read_planned(repository, ref)
        except BenchError:
            yield f"`{ref.name}`"


def _provider_records(repository: Repository, change: Change) -> Iterator[str | None]:
    for verb, names in (("Deletes", change.removed), ("Rewrites", change.edited), ("Adds", change.added)):
        facts = (name for name in names if name.startswith("data/providers/") and name.endswith(f"/{FACTS}"))
        yield _listing(f"{verb} the product facts of", (code_span(Path(name).parent.name) for name in facts))
    paths = [repository.root / name for name in change.added_under("data/providers")]
    reports = [read_report(path) for path in paths if path.name != FACTS]
    yield _listing(
        "Adds setup reports, which change a provider's status",
        (
            f"{report.provider} ({'blocked' if report.blocked else 'completed'}, {report.date})"
            for report in reports
            if isinstance(report, SetupReport)
        ),
    )


def _listing(what: str, items: Iterable[str]) -> str | None:
    listed = sorted(set(items))
    rest = f", and {counted(len(listed) - _MOST_LISTED, 'other')}" if len(listed) > _MOST_LISTED else ""
    return f"{what}: {', '.join(listed[:_MOST_LISTED])}{rest}." if listed else None
