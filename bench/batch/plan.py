"""Turns the options of `bench run` into batches.

A batch is the attempts of one command, or of one study of its matrix. It is saved before it starts,
so that `--resume` can finish it.
"""

import secrets
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from bench.archive.catalog import unknown
from bench.archive.conditions import read_condition
from bench.archive.files import write_whole
from bench.archive.matrices import Plans, read_plans
from bench.archive.records import StudyEntry
from bench.archive.repository import Repository, new_run_id
from bench.archive.spent import find_elsewhere, marked_ids
from bench.attempt.sandboxes import recipe_for
from bench.batch.members import fixed_as, members_meant
from bench.batch.options import RunOptions
from bench.evidence.journal import journalled_ids
from bench.model.base import Format, Stored
from bench.model.condition import BASELINE
from bench.model.errors import BenchError, nothing_started
from bench.model.parsing import dump_record
from bench.model.protocol import ProtocolRef
from bench.model.run_settings import SCRIPT, RunSettings, StoredMode
from bench.model.text import dollars
from bench.sandbox.engine import connect
from bench.sandbox.image import find_image
from bench.scripted.stage import Simulation
from bench.study.choices import planned_cli, require_named_providers, settle
from bench.study.schedule import PlannedRun, due


def _new_name() -> str:
    return f"batch-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}"


class Batch(Stored):
    format: Format = 3
    name: str = Field(default_factory=_new_name)
    protocol: ProtocolRef
    settings: RunSettings
    options: RunOptions
    """With the sandbox and the study's name filled in."""
    orders: tuple[PlannedRun, ...]
    """The attempts, in running order."""
    matrix: str | None = None
    group: str | None = None
    """The same in the batches that one command made for a matrix, which run together."""

    @model_validator(mode="before")
    @classmethod
    def _from_flat_formats(cls, stored: dict[str, Any]) -> dict[str, Any]:
        if "settings" in stored:
            return stored
        simulation = stored.pop("rehearsal")
        mode = StoredMode(rehearsal=simulation is not None, lab=stored.pop("lab", False)).mode

        def taken(*names: str) -> dict[str, Any]:
            return {name: stored.pop(name) for name in names if name in stored}

        settings = taken("agent", "agent_sha256", "model", "no_web")
        options = taken("sandbox", "study", "commit", "max_cost", "endpoint")
        return stored | {
            "format": 3,
            "settings": settings | {"mode": mode, "own_endpoint": "endpoint" in options},
            "options": options | {"simulation": simulation or {}},
        }

    def remaining(self, repository: Repository) -> list[PlannedRun]:
        """The planned runs without a bundle that are unstarted, or still have a journal here."""
        spent = marked_ids(repository).difference(journalled_ids(repository))
        return [o for o in self.orders if o.run_id not in spent and not (repository.runs / o.run_id).exists()]

    def save(self, repository: Repository) -> None:
        write_whole(self._path(repository), dump_record(self))

    def discard(self, repository: Repository) -> None:
        self._path(repository).unlink(missing_ok=True)

    def _path(self, repository: Repository) -> Path:
        return repository.private("batches") / f"{self.name}.json"


def saved_batches(repository: Repository) -> list[Batch]:
    """Oldest first."""
    batches = []
    for file in sorted(repository.private("batches").glob("[!.]*.json")):
        # Another runner may have just finished it.
        with suppress(FileNotFoundError):
            batches.append(Batch.model_validate_json(file.read_bytes()))
    return batches


def plan_batches(repository: Repository, options: RunOptions, progress: Callable[[str], None]) -> list[Batch]:
    """With `resume`, the saved batches; otherwise a new one, in a study or outside any."""
    if options.resume and ((saved := _unfinished_batches(repository, options)) or not options.study):
        if not saved:
            progress("No attempt is left to run.")
        return saved
    if not options.study:
        return [loose_batch(repository, options)]
    batches, waiting = study_batches(repository, options, read_plans(repository, options.study))
    is_due = any(batch.orders for batch in batches)
    if waiting and not is_due and not options.smoke:
        raise nothing_started(waiting)
    for line in waiting or ([] if is_due else ["Nothing of the study is due."]):
        progress(line)
    return batches


def loose_batch(repository: Repository, options: RunOptions) -> Batch:
    """Attempts outside any study."""
    defaults = repository.settings.defaults
    protocol, providers = repository.catalog.select(options.providers, options.protocol, defaults.protocol)
    condition = read_condition(repository, options.condition) if options.condition else None
    today = datetime.now(UTC).date()
    orders = tuple(
        PlannedRun(
            run_id=new_run_id(provider.spec.name, today),
            provider=provider.ref,
            condition=condition.ref if condition else None,
        )
        for provider in providers * (options.repeat or 1)
    )
    as_script = options.model_copy(update={"agent": SCRIPT})
    settings = settle(repository, as_script if options.simulation.script and not options.agent else options)
    require_named_providers(options, providers)
    asks_for_cli = options.agent or options.model or options.simulation.model_state
    can_be_local = settings.mode == "rehearsal" and (settings.agent == SCRIPT or not asks_for_cli)
    options = _with_sandbox(repository, options, protocol.ref, settings, can_be_local)
    if options.sandbox == "local" and can_be_local:
        settings = settle(repository, as_script)
    return Batch(protocol=protocol.ref, settings=settings, options=options, orders=orders)


def study_batches(repository: Repository, options: RunOptions, plans: Plans) -> tuple[list[Batch], list[str]]:
    """The attempts that are due, with a batch for each study, and what is held back."""
    together = {"matrix": plans.name, "group": _new_name()} if plans.is_matrix else {}
    batches, waiting = [], []
    for entry, own in members_meant(repository, plans, options):
        batch, held = _study_batch(repository, own, entry)
        batches.append(batch.model_copy(update=together))
        waiting += [f"{entry.name}: {line}" if plans.is_matrix else line for line in held]
    return batches, waiting


def _study_batch(repository: Repository, options: RunOptions, entry: StudyEntry) -> tuple[Batch, list[str]]:
    study = entry.spec
    _check_against_plan(options, entry)
    planned_cli(repository, study.settings)
    schedule = due(repository, entry, smoke=options.smoke, shard=options.shard)
    orders = [planned for planned in schedule.attempts if planned.provider.name in options.providers]
    if options.condition:
        arm, arms = options.condition.strip().lower(), [BASELINE, *(ref.name for ref in study.conditions)]
        if arm not in arms:
            raise BenchError(unknown(f"condition in {entry.name} named", arm, arms))
        orders = [order for order in orders if (order.condition.name if order.condition else BASELINE) == arm]
    options = options.model_copy(update={"study": entry.name})
    options = _with_sandbox(repository, options, study.protocol, study.settings, study.agent == SCRIPT)
    settings = _with_web_closed(study.settings, options)
    batch = Batch(protocol=study.protocol, settings=settings, options=options, orders=tuple(orders))
    return batch, schedule.waiting


def _check_against_plan(options: RunOptions, entry: StudyEntry) -> None:
    study, again = entry.spec, f"`bench plan NAME --from {entry.command_name}"
    for option in "protocol", "agent", "model", "language":
        planned = fixed_as(study, option)
        if (typed := getattr(options, option)) and typed.strip().lower() not in planned:
            fixed = f"its {option} as {planned[0]}" if planned else f"that it has no {option}"
            raise BenchError(f"The study {entry.name} fixes {fixed}. Leave out --{option}.")
    if options.max_attempt_cost is not None and study.max_attempt_cost:
        limit = dollars(study.max_attempt_cost)
        raise BenchError(f"The study {entry.name} fixes its limit as {limit}. Leave out --max-attempt-cost.")
    if options.server and not study.own_server:
        raise BenchError(
            f"{entry.name} was planned without a server, and a study never mixes the two. "
            f"Leave out --server, or plan with one: {again} --server URL`."
        )
    kind = {"live": "live", "lab": "a lab study", "rehearsal": "a rehearsal"}[study.mode]
    if study.mode != "rehearsal" and (options.mode == "rehearsal" or options.simulation != Simulation()):
        raise BenchError(f"{entry.name} is {kind}. To rehearse: {again} --rehearse`.")
    if options.mode not in (None, study.mode):
        raise BenchError(f"{entry.name} is {kind}. For a lab study: {again} --lab`.")
    if options.endpoint and not study.own_endpoint:
        raise BenchError(
            f"{entry.name} was not planned with --endpoint. Leave it out, or plan again with it."
        )
    if options.no_web and study.mode == "live" and not study.no_web:
        raise BenchError(f"{entry.name} was planned with the web open. Leave out --no-web, or plan again.")


def _unfinished_batches(repository: Repository, options: RunOptions) -> list[Batch]:
    """An option for simulations never picks up a live batch, nor `--study` another study's."""
    name = options.study and read_plans(repository, options.study).name
    modes = {options.mode} if options.mode else {"rehearsal", "lab", "live"}
    if options.simulation != Simulation():
        modes -= {"lab", "live"} if options.simulation.script else {"live"}
    changeable = {"commit", "max_cost", "max_attempt_cost", "endpoint", "server"}
    retyped = options.model_dump(include=changeable, exclude_defaults=True)
    batches = []
    for batch in saved_batches(repository):
        is_meant = batch.settings.mode in modes and (batch.settings.own_server or not options.server)
        if is_meant and name in (None, batch.options.study, batch.matrix):
            elsewhere = find_elsewhere(repository, [order.run_id for order in batch.orders])
            # In a matrix, a new endpoint is only for the models that were given one by the flag.
            kept = {"endpoint": None} if batch.matrix and not batch.options.endpoint else {}
            changes = {
                "orders": tuple(order for order in batch.orders if order.run_id not in elsewhere),
                "options": batch.options.model_copy(update=retyped | kept),
                "settings": _with_web_closed(batch.settings, options),
            }
            batches.append(batch.model_copy(update=changes))
    return batches


def _with_web_closed(settings: RunSettings, options: RunOptions) -> RunSettings:
    """Only a lab run may be stricter than it was planned."""
    closes = options.no_web and settings.mode == "lab"
    return settings.model_copy(update={"no_web": True}) if closes else settings


def _with_sandbox(
    repository: Repository,
    options: RunOptions,
    protocol: ProtocolRef,
    settings: RunSettings,
    can_be_local: bool,
) -> RunOptions:
    """A rehearsal that a script could do falls back to the local sandbox without Docker or the image."""
    sandbox = options.sandbox or repository.settings.defaults.sandbox
    if not options.sandbox and sandbox == "docker" and can_be_local:
        spec = repository.catalog.protocol(protocol.version).spec
        try:
            with closing(connect()) as client:
                find_image(client, recipe_for(spec, planned_cli(repository, settings), settings.language))
        except BenchError:
            sandbox = "local"
    return options.model_copy(update={"sandbox": sandbox})
