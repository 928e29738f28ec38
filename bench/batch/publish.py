"""`bench publish`: one person takes a planned study or matrix from readiness to a reviewed commit.

It keeps no state of its own. Each step follows from the stored files, so it goes on from where it stopped.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.archive.changes import RULES
from bench.archive.files import read_text
from bench.archive.git import commit, commit_obstacle, git, uncommitted
from bench.archive.matrices import Plans
from bench.archive.repository import Repository
from bench.batch.members import members_meant
from bench.batch.options import RunOptions
from bench.batch.readiness import study_readiness
from bench.batch.recovery import record_abandoned
from bench.batch.run import run_batches
from bench.model.errors import BenchError, nothing_started
from bench.model.text import counted
from bench.study.state import AttemptState, StudyState, read_study_state
from bench.study.user_text import refuse_keys
from bench.verify import require_no_faults

_THIS_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?(/|$)", re.I)


@dataclass(frozen=True)
class Person:
    """How the operator is told and asked."""

    tell: Callable[[str], None]
    confirm_run: Callable[[], None] | None
    """Called before attempts that use something real, and raises to call them off."""
    agrees: Callable[[str], bool]
    review: Callable[[Sequence[AttemptState]], None]
    """Shows the attempts and records decisions, perhaps not on all of them."""


class Unfinished(BenchError):
    """The study is not through yet, and nothing is lost. The message says why."""


def publish(repository: Repository, plans: Plans, options: RunOptions, person: Person) -> list[StudyState]:
    """Returns the studies once they are reviewed and committed. Raises Unfinished where it stops earlier."""
    if obstacle := commit_obstacle(repository.root):
        raise BenchError(obstacle)
    record_abandoned(repository, person.tell)
    steps = _Steps(repository, plans, options.model_copy(update={"study": plans.name}), person)
    steps.smoke_attempts()
    steps.repetitions()
    steps.review()
    require_no_faults(repository)
    studies, kind = steps.studies, "matrix" if plans.is_matrix else "study"
    attempts = counted(sum(len(study.run_ids) for study in studies), "attempt")
    review = "self-reviewed" if any(study.self_reviewed for study in studies) else "reviewed"
    records = [path for study in studies for path in _records(repository, study)]
    if _may_commit_settings(repository, person):
        records.append(repository.root / "bench.toml")
    commit(repository, records, f"Publish the {kind} {plans.name}\n\nIt holds {attempts}, {review}.")
    return studies


def _may_commit_settings(repository: Repository, person: Person) -> bool:
    """A changed `bench.toml` goes along, unless a push would then publish a key or a new address."""
    if not uncommitted(repository.root, "bench.toml"):
        return False
    settings, before = repository.settings, ""
    with suppress(BenchError):
        before = git(repository.root, "show", "HEAD:./bench.toml")
    endpoints = filter(None, [settings.defaults.endpoint, *(m.endpoint for m in settings.models.values())])
    try:
        if any(each not in before and not _THIS_MACHINE.match(each) for each in endpoints):
            raise BenchError(
                "bench.toml has a new endpoint. Commit it yourself if the address may be public."
            )
        refuse_keys(repository, read_text(repository.root / "bench.toml"), "bench.toml")
    except BenchError as error:
        person.tell(str(error))
        return False
    person.tell("Your changes to bench.toml are committed too.")
    return True


def uncommitted_rules(repository: Repository) -> list[str]:
    """What a published study needs beside its records, and a push would leave behind."""
    names = ("bench.toml", ".gitattributes", ".github", *RULES)
    return [name for name in names if uncommitted(repository.root, name)]


@dataclass
class _Steps:
    repository: Repository
    plans: Plans
    options: RunOptions
    person: Person
    is_ready: bool = False

    @property
    def studies(self) -> list[StudyState]:
        return [read_study_state(self.repository, entry) for entry in self.plans.members]

    def smoke_attempts(self) -> None:
        if any(slot.is_smoke for study in self.studies for slot in study.open_slots):
            self._run("Smoke attempts", smoke=True)
        self._decide("Sign-off", lambda study: study.unsigned, "smoke attempt", "sign off")
        slots = [(study, slot) for study in self.studies for slot in study.slots if slot.is_smoke]
        if missing := sum(not slot.attempts for _, slot in slots):
            raise Unfinished(f"{counted(missing, 'smoke attempt')} did not run here.")
        again = [
            slot.planned.provider + f" in {study.entry.name}" * self.plans.is_matrix
            for study, slot in slots
            if not slot.signed_off
        ]
        if again:
            raise Unfinished(
                f"The smoke attempt must run again for {', '.join(again)}: it was rejected, withdrawn or a "
                "harness error. Fix the cause first.",
            )

    def repetitions(self) -> None:
        if not all(study.complete for study in self.studies):
            self._run("Repetitions", smoke=False)
        if missing := sum(len(study.missing) for study in self.studies):
            raise Unfinished(f"{counted(missing, 'attempt')} did not run here.")
        while broken := [slot.attempts[-1] for study in self.studies for slot in study.open_slots]:
            for attempt in broken:
                self.person.tell(f"{attempt.run_id}: {attempt.summary and attempt.summary.verdict.reason}")
            what = f"{counted(len(broken), 'harness error')} that the agent did not cause"
            if not self.person.agrees(f"Run replacements for {what}? After the review it is too late"):
                return
            self._run("Replacements", smoke=False)

    def review(self) -> None:
        self._decide("Review", lambda study: study.unreviewed, "attempt", "review")

    def _decide(
        self, title: str, waiting_in: Callable[[StudyState], list[AttemptState]], noun: str, verb: str
    ) -> None:
        if waiting := [attempt for study in self.studies for attempt in waiting_in(study)]:
            self._heading(f"{title}: read {counted(len(waiting), noun)}")
            self.person.review(waiting)
        if left := sum(len(waiting_in(study)) for study in self.studies):
            raise Unfinished(f"{counted(left, noun)} still to {verb}.")

    def _run(self, title: str, *, smoke: bool) -> None:
        if not self.is_ready:
            self._check_readiness()
        self._heading(title)
        options = self.options.model_copy(update={"smoke": smoke})
        result = run_batches(self.repository, options, self.person.tell, self.person.confirm_run)
        if result.paused and not (result.error or result.signal):
            raise Unfinished(f"The remaining attempts are unspent.\n{result.paused}")
        result.whole()

    def _check_readiness(self) -> None:
        """A fault found now costs nothing. After the attempts it would keep them from being committed."""
        require_no_faults(self.repository)
        unfinished = [study.entry for study in self.studies if study.open_slots]
        members = [
            each for each in members_meant(self.repository, self.plans, self.options) if each[0] in unfinished
        ]
        if checks := study_readiness(self.repository, members, self.person.confirm_run is None):
            self._heading("Readiness")
        if problems := [f"{check.subject}: {check.detail}" for check in checks if check.state == "not-ready"]:
            raise nothing_started(problems)
        for check in checks:
            self.person.tell(f"{check.subject}: {check.state}. {check.detail}")
        self.is_ready = True

    def _heading(self, title: str) -> None:
        self.person.tell(f"\n== {title} ==")


def _records(repository: Repository, study: StudyState) -> list[Path]:
    folders = [
        top / run_id for run_id in sorted(study.run_ids) for top in (repository.runs, repository.reviews)
    ]
    return [study.entry.path, *(folder for folder in folders if folder.exists())]
