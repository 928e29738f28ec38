"""Where an attempt stands once reviews, regrades and withdrawals are taken in."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from bench.archive.bundles import MANIFEST, read_manifest
from bench.archive.notes import read_notes
from bench.archive.repository import Repository
from bench.model.attempt import Attempt, StudyLink
from bench.model.bundle import MAX_BUNDLE_BYTES, Manifest
from bench.model.errors import BenchError
from bench.model.reading import Model, parse_document, read_bytes, to_record
from bench.model.review import Note, Regrade, Review, Withdrawal
from bench.model.study import provider_of
from bench.model.verdict import Outcome, Verdict


@dataclass(frozen=True, slots=True)
class Result:
    """The few figures of an attempt that lists and rates need, by its latest verdict."""

    outcome: Outcome
    reason: str
    counts: bool
    rehearsal: bool
    study: StudyLink | None
    started_at: datetime
    coding_seconds: float | None
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Standing:
    run_id: str
    manifest_sha256: str
    result: Result | None
    """None once the evidence is purged."""
    notes: tuple[Note, ...]
    """Oldest first."""
    surplus: bool = False
    """It replaced an attempt that counts after all, through a regrade or a purge. A slot counts once."""

    @property
    def provider(self) -> str:
        return provider_of(self.run_id)

    @property
    def outcome(self) -> Outcome | Literal["purged"]:
        return self.result.outcome if self.result else "purged"

    @property
    def reviews(self) -> list[Review]:
        return [note for note in self.notes if isinstance(note, Review)]

    @property
    def review(self) -> Review | None:
        """The latest decision stands, but a maintainer's rejection is final: no rate improves afterwards."""
        final = [each for each in self.reviews if (each.role, each.decision) == ("maintainer", "rejected")]
        return next(reversed(final or self.reviews), None)

    @property
    def withdrawal(self) -> Withdrawal | None:
        return next((note for note in reversed(self.notes) if isinstance(note, Withdrawal)), None)

    @property
    def discredited(self) -> bool:
        return self.withdrawal is not None or (self.review is not None and self.review.decision == "rejected")

    @property
    def counts(self) -> bool:
        """A purged attempt always counts, as nobody can check a claim that it should not."""
        return not self.surplus and (self.result is None or self.result.counts)

    @property
    def passed(self) -> bool:
        """For a rate, in which a rejected or withdrawn pass is not one."""
        return self.outcome == "passed" and self.counts and not self.discredited

    @property
    def inconclusive(self) -> bool:
        return self.result is not None and is_inconclusive(self.result)


def is_inconclusive(verdict: Verdict | Result) -> bool:
    """A harness error that was not the agent's, which may get a replacement."""
    return verdict.outcome == "harness-error" and not verdict.counts


def latest_regrade(notes: Iterable[Note]) -> Regrade | None:
    return next((note for note in reversed(list(notes)) if isinstance(note, Regrade)), None)


def latest_verdict(original: Verdict, notes: Iterable[Note]) -> Verdict:
    regrade = latest_regrade(notes)
    return regrade.verdict if regrade else original


def standing_of(attempt: Attempt, original: Verdict, manifest_sha256: str, notes: Iterable[Note]) -> Standing:
    """For a caller that has read the bundle already."""
    own = _about(manifest_sha256, notes)
    verdict = latest_verdict(original, own)
    result = Result(
        outcome=verdict.outcome,
        reason=verdict.reason,
        counts=verdict.counts,
        rehearsal=attempt.rehearsal,
        study=attempt.study,
        started_at=attempt.started_at,
        coding_seconds=attempt.coding_seconds,
        cost_usd=attempt.usage.cost_usd,
    )
    return Standing(attempt.run_id, manifest_sha256, result, own)


def is_purged(notes: Iterable[Note]) -> bool:
    return any(isinstance(note, Withdrawal) and note.purged for note in notes)


def read_standing(repository: Repository, run_id: str) -> Standing:
    """Opens only the manifest, the attempt's record, its verdict and its notes."""
    folder = repository.runs / run_id
    manifest, manifest_sha256 = read_manifest(folder)
    notes = _about(manifest_sha256, read_notes(repository, run_id))
    if is_purged(notes):
        return Standing(run_id, manifest_sha256, None, notes)
    attempt = _read_listed(Attempt, folder / "attempt.json", manifest)
    return standing_of(
        attempt, _read_listed(Verdict, folder / "verdict.json", manifest), manifest_sha256, notes
    )


def read_standings(repository: Repository) -> dict[str, Standing]:
    return {run_id: read_standing(repository, run_id) for run_id in repository.run_ids()}


def _about(manifest_sha256: str, notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(note for note in notes if note.manifest_sha256 == manifest_sha256)


def _read_listed(model: type[Model], path: Path, manifest: Manifest) -> Model:
    content = read_bytes(path, MAX_BUNDLE_BYTES) if path.is_file() and not path.is_symlink() else b""
    if (path.name, hashlib.sha256(content).hexdigest()) not in {(e.path, e.sha256) for e in manifest.files}:
        raise BenchError(f"{path} is missing or does not match {MANIFEST}. `bench verify` lists every fault.")
    return to_record(model, parse_document(content.decode(errors="replace"), path), path)
