"""The demo's study: every provider, and each of the four outcomes."""

from datetime import UTC, datetime

from bench.archive.brief import Brief
from bench.archive.bundles import read_manifest
from bench.archive.notes import add_note
from bench.archive.repository import Repository
from bench.archive.studies import StudyEntry
from bench.attempt.job import Job
from bench.attempt.runner import Progress, run_jobs
from bench.demo.scratch import Venue
from bench.model.account import made_up_account
from bench.model.attempt import SCRIPT
from bench.model.review import Review
from bench.rehearsal.integrations import honest_steps
from bench.rehearsal.stage import Rehearsal
from bench.rehearsal.steps import Run, Say, Step
from bench.study.plan import plan_study
from bench.study.schedule import DueAttempt, due

OPERATOR = "the demo (a program)"

# Mishaps go by a provider's place in the alphabet and the repetition, not by anything it does.
_ACCOUNT_STATES = {
    (1, 2): "server-error",
    (2, 1): "unverified-sender",
    (2, 2): "unverified-sender",
    (2, 3): "unverified-sender",
    (6, 1): "rate-limit",
}
_LEAKS = {(3, 2), (6, 3)}


def rehearse_study(repository: Repository, venue: Venue, progress: Progress) -> list[Brief]:
    agent = venue.agent.name if venue.agent else SCRIPT
    entry = plan_study(repository, "demo", operator=OPERATOR, affiliation="none", agent=agent, rehearsal=True)
    briefs = []
    for smoke in (True, False):
        progress("Smoke attempts:" if smoke else "Repetitions, some with a staged mishap:")
        attempts = due(repository, entry, smoke=smoke, shard=None).attempts
        jobs = [_job(repository, entry, venue, attempt) for attempt in attempts]
        for brief in run_jobs(repository, venue.host, jobs, progress, parallel=venue.parallel).whole():
            add_note(repository, _automatic_review(brief))
            briefs.append(brief)
    return briefs


def _job(repository: Repository, entry: StudyEntry, venue: Venue, attempt: DueAttempt) -> Job:
    catalog = repository.catalog
    protocol, provider = catalog.protocol(entry.spec.protocol.version), catalog.provider(attempt.provider)
    place = catalog.provider_names().index(attempt.provider), attempt.link.repetition or 0
    rehearsal = Rehearsal(account_state=_ACCOUNT_STATES.get(place))
    if place in _LEAKS:
        key = provider.spec.credential.variable
        slip: list[Step] = [
            Say("I will keep the key in .env for next time."),
            Run(f'echo "{key}=${key}" >.env'),
        ]
        work = honest_steps(provider.spec, protocol.spec, made_up_account(provider.spec).recipient)
        rehearsal = Rehearsal(steps=(*slip, *work))
    return Job(attempt.run_id, protocol, provider, rehearsal, venue.agent, entry.spec.model, attempt.link)


def _automatic_review(brief: Brief) -> Review:
    return Review(
        run_id=brief.attempt.run_id,
        manifest_sha256=read_manifest(brief.path)[1],
        at=datetime.now(UTC),
        by=OPERATOR,
        reason="Recorded by the demo so that it has a ranking to show. Nobody read this attempt.",
        role="sign-off" if brief.attempt.is_smoke else "maintainer",
        decision="accepted",
    )
