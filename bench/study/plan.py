"""Fixes a study before its first attempt."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any

from bench.agents.conditions import parts_refused
from bench.agents.reach import model_problems
from bench.archive.agents import find_cli
from bench.archive.catalog import ProviderEntry
from bench.archive.conditions import read_condition
from bench.archive.records import StudyEntry, add_study, read_studies
from bench.archive.repository import Repository, new_run_id
from bench.archive.versions import CatalogEntry, freeze_command, label, seal_state
from bench.model.base import FolderName
from bench.model.errors import BenchError, NotReady
from bench.model.parsing import is_valid, to_record
from bench.model.run_settings import mode_keys
from bench.model.study import MAX_REPETITIONS, MeasureName, PlannedAttempt, Study, StudyRef
from bench.study.choices import Choices, protocol_problems, require_named_providers, settle
from bench.study.user_text import author, publishable


class PlanOptions(Choices):
    operator: str | None = None
    affiliation: str | None = None
    repetitions: int | None = None
    conditions: tuple[str, ...] = ()
    measure: MeasureName | None = None
    max_attempt_cost: float | None = None


def plan_study(repository: Repository, name: str, /, **choices: Any) -> StudyEntry:
    return add_study(repository, draft_study(repository, free_name(repository, name), None, **choices))


def draft_study(repository: Repository, name: str, based_on: StudyEntry | None, **choices: Any) -> Study:
    """What is not given comes from the study `based_on`, or else from `bench.toml` and the protocol."""
    earlier = based_on.spec if based_on else None
    typed, catalog, defaults = PlanOptions(**choices), repository.catalog, repository.settings.defaults
    revisions = {ref.name: ref.revision for ref in earlier.providers} if earlier else {}
    version = typed.protocol or (earlier.protocol.version if earlier else None)
    rules, newest = catalog.select(typed.providers or list(revisions), version, defaults.protocol)
    # Under a newer protocol the earlier revisions may lack what it needs, such as the means to retry.
    kept = revisions if not rules.spec.steps or (earlier and earlier.protocol == rules.ref) else {}
    names = [entry.spec.name for entry in newest]
    chosen = [catalog.provider(provider, kept.get(provider)) for provider in names]
    if not earlier:
        require_named_providers(typed, chosen)
    if (repetitions := typed.repetitions) is None:
        repetitions = max(rules.spec.repetitions, earlier.repetitions if earlier else 0)
    if not rules.spec.repetitions <= repetitions <= MAX_REPETITIONS:
        raise BenchError(
            f"A study under protocol {rules.spec.version} has {rules.spec.repetitions} to {MAX_REPETITIONS} "
            f"repetitions, not {repetitions}. Change --repeat."
        )
    settings = settle(repository, typed, earlier.settings if earlier else None)
    names_given = typed.conditions or [ref.name for ref in (earlier.conditions if earlier else ())]
    arms = {arm.ref.name: arm for given in names_given if (arm := read_condition(repository, given))}
    cli = find_cli(repository, settings.agent)
    problems = [problem for arm in arms.values() for problem in parts_refused(cli, arm)]
    problems += protocol_problems(catalog, rules.spec, settings)
    if cli and settings.mode != "rehearsal":
        problems += _unfrozen([rules, *chosen])
        endpoint = "" if settings.own_endpoint else None
        problems += model_problems(cli, settings.model, endpoint)
    if typed.measure == "recovery" and not rules.spec.drills:
        problems.append(
            f"Protocol {rules.spec.version} has no drills, so no recovery. Choose another --measure."
        )
    if problems:
        raise NotReady(*problems)
    operator = author(repository, typed.operator, "--operator")
    if (affiliation := typed.affiliation) is None:
        affiliation = earlier.affiliation if earlier and earlier.operator == operator else "not stated"
    now = datetime.now(UTC)
    plan = {
        "name": name,
        "planned_at": now,
        **settings.model_dump(exclude={"mode"}),
        **mode_keys(settings.mode),
        "protocol": rules.ref,
        "model": settings.model and publishable(repository, settings.model, "--model"),
        "max_attempt_cost": typed.max_attempt_cost or (earlier and earlier.max_attempt_cost),
        "providers": [entry.ref for entry in chosen],
        "repetitions": repetitions,
        "operator": operator,
        "affiliation": publishable(repository, affiliation, "--affiliation"),
        "attempts": interleave(names, repetitions, now.date(), smoke=rules.spec.smoke, conditions=list(arms)),
        "conditions": [arm.ref for arm in arms.values()],
        "measure": typed.measure or (earlier.measure if earlier else "pass-rate"),
        "planned_from": based_on and StudyRef(name=based_on.spec.name, sha256=based_on.sha256),
    }
    return to_record(Study, plan, "The plan")


def interleave(
    providers: list[str], repetitions: int, day: date, *, smoke: bool, conditions: Sequence[str] = ()
) -> list[PlannedAttempt]:
    """Round by round, each starting with another provider, so that none gets a better hour.

    In each round a provider's conditions and its baseline follow each other, in shuffled order.
    """
    order: list[tuple[str, int | None, str | None]] = [
        (provider, None, None) for provider in providers if smoke
    ]
    arms = [None, *conditions]
    for index in range(repetitions):
        start = index * max(1, len(providers) // repetitions)
        for place in range(len(providers)):
            provider = providers[(start + place) % len(providers)]
            order += [(provider, index + 1, arm) for arm in random.sample(arms, len(arms))]
    return [
        PlannedAttempt(run_id=new_run_id(name, day), provider=name, repetition=number, condition=arm)
        for name, number, arm in order
    ]


def free_name(repository: Repository, typed: str) -> str:
    name = typed.strip().lower()
    if not is_valid(FolderName, name):
        raise BenchError(
            f"{typed[:80]!r} cannot name a study. Use up to 64 letters and digits, with single hyphens or "
            "dots between them, such as winter-2026, and no .html at the end."
        )
    if any(name in (e.spec.name, e.path.stem, e.matrix) for e in read_studies(repository).values()):
        raise BenchError(
            f"The study {name} exists, and a plan never changes. Choose another name, "
            f"or see where it stands with `bench status {name}`."
        )
    return name


def _unfrozen(entries: Sequence[CatalogEntry]) -> Iterator[str]:
    for entry in entries:
        if seal_state(entry) == "changed":
            yield f"{entry.path} changed after it was frozen. Restore it, and make a new version."
    if drafts := [entry for entry in entries if seal_state(entry) == "draft"]:
        for entry in drafts:
            if isinstance(entry, ProviderEntry) and entry.spec.undecided:
                yield f"{entry.path} cannot be frozen yet. Settle and delete each point in `undecided`."
        named = ", ".join(map(label, drafts)) + (" is a draft" if len(drafts) == 1 else " are drafts")
        yield f"{named}. Run `{freeze_command(drafts)}`, or plan with --rehearse."
