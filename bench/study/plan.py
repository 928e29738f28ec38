"""Fixes a study before its first attempt."""

from collections.abc import Sequence
from datetime import UTC, date, datetime

from pydantic import TypeAdapter, ValidationError

from bench.agents import adapter
from bench.archive.catalog import ProtocolEntry, ProviderEntry
from bench.archive.records import StudyEntry, add_study, read_studies
from bench.archive.repository import Repository, new_run_id
from bench.archive.versions import seal_state
from bench.model.attempt import SCRIPT
from bench.model.base import FolderName
from bench.model.errors import BenchError
from bench.model.parsing import to_record
from bench.model.study import MAX_REPETITIONS, PlannedAttempt, Study
from bench.study.user_text import author, publishable


def plan_study(
    repository: Repository,
    name: str,
    *,
    operator: str | None = None,
    affiliation: str | None = None,
    providers: Sequence[str] = (),
    protocol: str | None = None,
    agent: str | None = None,
    model: str | None = None,
    repetitions: int | None = None,
    rehearsal: bool = False,
    earlier: Study | None = None,
) -> StudyEntry:
    """What is not given comes from the `earlier` study, or else from `bench.toml` and the protocol."""
    name = _free_name(repository, name)
    catalog, defaults = repository.catalog, repository.settings.defaults
    rules = catalog.protocol(protocol or (earlier.protocol.version if earlier else defaults.protocol))
    revisions = {ref.name: ref.revision for ref in earlier.providers} if earlier else {}
    names = dict.fromkeys(
        typed.strip().lower() for typed in providers or revisions or catalog.provider_names()
    )
    chosen = [catalog.provider(provider, revisions.get(provider)) for provider in names]
    if repetitions is None:
        repetitions = max(rules.spec.repetitions, earlier.repetitions if earlier else 0)
    if not rules.spec.repetitions <= repetitions <= MAX_REPETITIONS:
        raise BenchError(
            f"A study under protocol {rules.spec.version} has {rules.spec.repetitions} to {MAX_REPETITIONS} "
            f"repetitions, not {repetitions}. Change --repeat."
        )
    rehearsal = rehearsal or (earlier is not None and earlier.rehearsal)
    if not rehearsal:
        _require_frozen(rules)
        for entry in chosen:
            _require_frozen(entry)
    usual_agent, usual_model = (earlier.agent, earlier.model) if earlier else (defaults.agent, defaults.model)
    agent = (agent or usual_agent).strip().lower()
    cli_version, model = _pin(agent, model or (usual_model if agent == usual_agent else None), rehearsal)
    operator = author(repository, operator, "--operator")
    if affiliation is None:
        affiliation = earlier.affiliation if earlier and earlier.operator == operator else "not stated"
    now = datetime.now(UTC)
    plan = {
        "name": name,
        "planned_at": now,
        "rehearsal": rehearsal,
        "protocol": rules.ref,
        "agent": agent,
        "cli_version": cli_version,
        "model": model and publishable(repository, model, "--model"),
        "providers": [entry.ref for entry in chosen],
        "repetitions": repetitions,
        "operator": operator,
        "affiliation": publishable(repository, affiliation, "--affiliation"),
        "attempts": interleave(list(names), repetitions, now.date(), smoke=rules.spec.smoke),
    }
    return add_study(repository, to_record(Study, plan, "The plan"))


def interleave(providers: list[str], repetitions: int, day: date, *, smoke: bool) -> list[PlannedAttempt]:
    """Round by round, each starting with another provider, so that none gets a better hour."""
    order: list[tuple[str, int | None]] = [(provider, None) for provider in providers if smoke]
    for index in range(repetitions):
        start = index * max(1, len(providers) // repetitions)
        order += [(providers[(start + place) % len(providers)], index + 1) for place in range(len(providers))]
    return [PlannedAttempt(run_id=new_run_id(name, day), provider=name, repetition=n) for name, n in order]


def _free_name(repository: Repository, typed: str) -> str:
    name = typed.strip().lower()
    try:
        TypeAdapter(FolderName).validate_python(name)
    except ValidationError as error:
        raise BenchError(
            f"{typed[:80]!r} cannot name a study. Use up to 64 letters and digits, with single hyphens or "
            "dots between them, such as winter-2026, and no .html at the end."
        ) from error
    if any(name in (entry.spec.name, entry.path.stem) for entry in read_studies(repository).values()):
        raise BenchError(
            f"The study {name} exists, and a plan never changes. Choose another name, "
            f"or see where it stands with `bench status {name}`."
        )
    return name


def _require_frozen(entry: ProtocolEntry | ProviderEntry) -> None:
    if seal_state(entry) == "draft":
        raise BenchError(f"{entry.path} is a draft. Run `bench protocol freeze`, or plan with --rehearse.")
    if seal_state(entry) == "changed":
        raise BenchError(f"{entry.path} changed after it was frozen. Restore it, and make a new version.")


def _pin(agent: str, model: str | None, rehearsal: bool) -> tuple[str | None, str | None]:
    """The CLI's version and the model."""
    if agent != SCRIPT:
        cli = adapter(agent)
        return cli.version, (model or "").strip() or cli.default_model
    if not rehearsal:
        raise BenchError(
            "A script is an agent for rehearsals only. Add --rehearse, or choose another --agent."
        )
    if model:
        raise BenchError("A script uses no model. Leave out --model, or choose another --agent.")
    return None, None
