"""Reviews, regrades and withdrawals. Each adds a record; only a purge takes anything away."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from bench.archive.bundles import MANIFEST, read_bundle, read_manifest
from bench.archive.catalog import ProviderEntry
from bench.archive.changes import unpublished
from bench.archive.files import read_record
from bench.archive.records import StudyEntry, add_note, read_notes, read_studies
from bench.archive.repository import Repository
from bench.archive.versions import seal_state
from bench.judge import judge
from bench.model.attempt import Attempt
from bench.model.errors import BenchError
from bench.model.review import Regrade, Review, Withdrawal
from bench.model.verdict import Verdict
from bench.study.state import AttemptState, is_purged, latest_verdict, read_attempt_state, read_study_state
from bench.study.user_text import publishable


def attempts_to_review(
    repository: Repository, run_ids: Sequence[str], studies: Sequence[StudyEntry]
) -> list[AttemptState]:
    """The named attempts, or the studies': those that wait for a sign-off, or else the unreviewed ones."""
    if states := [read_study_state(repository, entry) for entry in studies]:
        return [a for s in states for a in s.unsigned] or [a for s in states for a in s.unreviewed]
    found = dict.fromkeys(_find_run(repository, typed) for typed in run_ids)
    return [read_attempt_state(repository, run_id) for run_id in found]


def early_review_warning(repository: Repository, attempts: Sequence[AttemptState]) -> str | None:
    """A maintainer's review comes after the merge, so one of unmerged attempts cannot be submitted."""
    change = unpublished(repository)
    new = [attempt for attempt in attempts if change and attempt.run_id in change.new_attempts]
    if change and any(role_for(repository, attempt) == "maintainer" for attempt in new):
        return (
            f"This is a maintainer's review of attempts that {change.base} does not have yet. "
            "It cannot be submitted together with them. If they are merged, run `git fetch --all`."
        )
    return None


def role_for(repository: Repository, attempt: AttemptState) -> Literal["sign-off", "maintainer"]:
    if attempt.summary:
        smoke = attempt.summary.attempt.is_smoke
    else:
        studies = [read_study_state(repository, entry) for entry in read_studies(repository).values()]
        smoke = any(other.run_id == attempt.run_id for study in studies for other in study.smoke_attempts)
    return "sign-off" if smoke else "maintainer"


def review(repository: Repository, attempt: AttemptState, *, accepted: bool, by: str, reason: str) -> Path:
    role = role_for(repository, attempt)
    if accepted and role == "maintainer" and attempt.review and attempt.review.decision == "rejected":
        raise BenchError(
            f"{attempt.run_id} was rejected, which is final, as nothing improves a rate after the fact. "
            "To measure again, plan a new study."
        )
    signed = _sign(repository, attempt.run_id, by, reason)
    return add_note(repository, Review(**signed, role=role, decision="accepted" if accepted else "rejected"))


def regrade(repository: Repository, run_id: str, *, by: str, reason: str) -> tuple[Verdict, Verdict] | None:
    """The verdict before and after. None, and no record, if it stands or its evidence is purged."""
    notes = read_notes(repository, run_id)
    if is_purged(notes):
        return None
    bundle = read_bundle(repository.runs / run_id)
    protocol = repository.catalog.protocol(bundle.attempt.protocol.version)
    if protocol.ref != bundle.attempt.protocol:
        raise BenchError(f"{protocol.path} is not the text that {run_id} ran under. Restore it from git.")
    provider = _newest_revision(repository, bundle.attempt)
    before = latest_verdict(bundle.contents.verdict, notes)
    after = judge(protocol.spec, provider.spec, bundle.contents.evidence)
    if after == before:
        return None
    add_note(
        repository, Regrade(**_sign(repository, run_id, by, reason), provider=provider.ref, verdict=after)
    )
    return before, after


def withdraw(repository: Repository, run_id: str, *, purge: bool, by: str, reason: str) -> None:
    """Needs only the manifest, so that a broken bundle can be purged and a cut-off purge finished."""
    notes = read_notes(repository, run_id)
    if not purge and any(isinstance(note, Withdrawal) for note in notes):
        raise BenchError(f"{run_id} is withdrawn already. Only --purge goes further.")
    if not is_purged(notes):
        note = Withdrawal(**_sign(repository, run_id, by, reason), purged=purge)
        with suppress(BenchError):
            attempt = read_record(Attempt, repository.runs / run_id / "attempt.json")
            if purge and attempt.study is None:  # In a study, the plan tells.
                note = note.model_copy(update={"mode": attempt.mode, "protocol": attempt.protocol.version})
        add_note(repository, note)
    if purge:
        folder = repository.runs / run_id
        read_manifest(folder)  # Refuses a link, so that nothing outside is removed.
        for path in set(folder.iterdir()) - {folder / MANIFEST}:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def _find_run(repository: Repository, typed: str) -> str:
    try:
        return repository.find_run(typed)
    except BenchError as error:
        name = typed.strip().lower()
        if any(name in (entry.name, entry.matrix) for entry in read_studies(repository).values()):
            raise BenchError(
                f"{name} is a study, not an attempt. Run `bench review --study {name}`."
            ) from error
        raise


def _newest_revision(repository: Repository, attempt: Attempt) -> ProviderEntry:
    """Drafts are passed over, unless the attempt itself ran under one."""
    catalog, ran = repository.catalog, attempt.provider
    later = (catalog.provider(ran.name, n) for n in catalog.revisions(ran.name) if n > ran.revision)
    frozen = [entry for entry in later if seal_state(entry) == "frozen"]
    entry = frozen[-1] if frozen else catalog.provider(ran.name, ran.revision)
    if not frozen and entry.ref != ran:
        raise BenchError(
            f"{entry.path} is not the text that {attempt.run_id} ran under. Restore it from git."
        )
    return entry


def _sign(repository: Repository, run_id: str, by: str, reason: str) -> dict[str, Any]:
    # The latest record stands, so a new one must come last even if this clock is behind another's.
    after = [note.at + timedelta(microseconds=1) for note in read_notes(repository, run_id)]
    return {
        "run_id": run_id,
        "manifest_sha256": read_manifest(repository.runs / run_id)[1],
        "at": max([datetime.now(UTC), *after]),
        "by": by,
        "reason": publishable(repository, reason, "The reason"),
    }
