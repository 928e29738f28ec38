"""Plans several models, languages or jobs at once, as one study for each combination."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

from bench.archive.matrices import read_plans
from bench.archive.records import StudyEntry, add_study
from bench.archive.repository import Repository
from bench.model.errors import BenchError, NotReady, collect_into
from bench.model.study import MAX_MEMBERS, MatrixLink, Study, hash_of_members
from bench.study.plan import draft_study, free_name

_LONGEST_NAME = 64


def plan_matrix(
    repository: Repository,
    name: str,
    *,
    models: Sequence[str] = (),
    languages: Sequence[str] = (),
    protocols: Sequence[str] = (),
    providers: Sequence[str] = (),
    based_on: Sequence[StudyEntry] = (),
    **choices: Any,
) -> tuple[StudyEntry, ...]:
    """Writes every plan or none. With one combination it is an ordinary study."""
    name, problems = free_name(repository, name), list[str]()
    axes: list[Sequence[Any]] = [each or [None] for each in (models, languages, protocols)]
    if len(cells := list(product(*axes))) > MAX_MEMBERS:
        raise BenchError(f"That is {len(cells):,} studies, and a matrix has at most {MAX_MEMBERS}. Split it.")
    providers_of = _share_out(repository, providers, protocols)
    drafts: dict[tuple[str, ...], Study] = {}
    bases: Sequence[StudyEntry | None] = [*based_on] if based_on else [None]
    for earlier, (model, language, protocol) in product(bases, cells):
        with collect_into(problems):
            own = {"model": model, "language": language, "protocol": protocol}
            chosen = providers_of.get(protocol, providers)
            draft = draft_study(repository, name, earlier, providers=chosen, **own, **choices)
            drafts.setdefault(draft.cell, draft)
    if problems := problems or matrix_problems(list(drafts.values())):
        raise NotReady(*problems)
    studies = list(drafts.values())
    if len(studies) > 1:
        names = [free_name(repository, each) for each in _member_names(name, list(drafts))]
        link = MatrixLink(name=name, members=tuple(names), sha256=hash_of_members(studies))
        shared = {"matrix": link, "planned_at": studies[0].planned_at}
        studies = [s.model_copy(update=shared | {"name": n}) for s, n in zip(studies, names, strict=True)]
    for study in studies:
        add_study(repository, study)
    return read_plans(repository, name).members


def matrix_problems(members: Sequence[Study]) -> list[str]:
    """What keeps these studies from being compared with each other."""
    refs = {ref for study in members for ref in study.providers}
    sound = {
        f"number at most {MAX_MEMBERS}": len(members) <= MAX_MEMBERS,
        "have one mode": len({(study.mode, study.own_server) for study in members}) == 1,
        "have one revision of each provider": len(refs) == len({ref.name for ref in refs}),
        "differ in model, language or protocol": len({study.cell for study in members}) == len(members),
    }
    return [
        f"The studies of a matrix must {rule}. Plan it afresh." for rule, holds in sound.items() if not holds
    ]


def _share_out(
    repository: Repository, providers: Sequence[str], protocols: Sequence[str]
) -> dict[str, list[str]]:
    """With protocols of several categories, each gets the named providers of its own, or else all of them."""
    catalog = repository.catalog
    categories = {version: catalog.protocol(version).spec.category_name for version in protocols}
    own = {name: catalog.provider(name).spec.category.name for name in providers}
    if not {*own.values()} <= {*categories.values()}:
        return {}  # Planning then names the provider that fits no protocol.
    return {version: [name for name in own if own[name] == each] for version, each in categories.items()}


def _member_names(matrix: str, cells: Sequence[tuple[str, ...]]) -> list[str]:
    """By what sets each apart, as in `winter.opus.python`, or by number where that makes no name."""
    varying = [axis for axis in zip(*cells, strict=True) if len(set(axis)) > 1]
    names = [".".join([matrix, *map(_slug, parts)]) for parts in zip(*varying, strict=True)]
    if len(set(names)) == len(names) and max(map(len, names)) <= _LONGEST_NAME:
        return names
    return [f"{matrix}.{number}" for number in range(1, len(cells) + 1)]


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+(?:\.[0-9]+)*", text.lower())) or "model"
