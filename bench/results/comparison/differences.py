"""What differs between two arms besides their results. Any of it may explain a finding."""

from collections.abc import Iterable
from datetime import UTC
from typing import NamedTuple

from bench.archive.catalog import Catalog
from bench.archive.files import read_record
from bench.languages import LANGUAGES
from bench.model.bundle import MAX_BUNDLE_BYTES
from bench.model.condition import BASELINE
from bench.model.text import one_line
from bench.model.workspace import Workspace
from bench.results.comparison.arms import Arm


class Difference(NamedTuple):
    """Both values may hold a contributor's or an agent's text."""

    what: str
    baseline: str
    candidate: str


def differences(catalog: Catalog, baseline: Arm, candidate: Arm, providers: list[str]) -> list[Difference]:
    """Leaves out what one arm cannot tell, for lack of a counted attempt."""
    before, after = (_setting(catalog, arm, providers) for arm in (baseline, candidate))
    return [
        Difference(what, one_line(before[what], 200), one_line(after[what], 200))
        for what in before
        if before[what] and after[what] and before[what] != after[what]
    ]


def _setting(catalog: Catalog, arm: Arm, providers: list[str]) -> dict[str, str]:
    plan = arm.plan
    records = [record for provider in providers for record in arm.only(provider).records]
    environments = [record.environment for record in records]
    days = sorted(record.started_at.astimezone(UTC).date().isoformat() for record in records)
    conditions = {ref.name: _with_hash(ref.name, ref.sha256) for ref in plan.conditions}
    setting = {
        "Condition": conditions.get(arm.condition, BASELINE),
        "Agent": _with_hash(f"{plan.agent} {plan.cli_version or ''}".strip(), plan.agent_sha256),
        "Model": _listed(record.figures.model or plan.model for record in records) or plan.model or "none",
        "Model's endpoint": "the operator's own" if plan.own_endpoint else "the vendor's",
        "Model's name": plan.model_name or "none",
        "Language": plan.language,
        "Script": _listed(record.agent.script for record in records),
        "Protocol": _with_hash(plan.protocol.version, plan.protocol.sha256),
        "Mode": plan.mode,
        "Provider's server": "the operator's own" if plan.own_server else "the usual one",
        "Web": "closed" if plan.no_web or plan.mode == "rehearsal" else "open",
        "Staged": _listed(
            each.staging.model_dump_json(exclude_defaults=True) for each in records if each.staging
        )
        or "nothing",
        "Dates": " to ".join(dict.fromkeys(days[:1] + days[-1:])),
        "Operator": plan.operator,
        "Sandbox": _listed(f"{each.sandbox} on {each.platform}" for each in environments),
        "Base image": _listed(each.base_image for each in environments),
        "Node.js": _listed(each.node_version for each in environments),
        "Python": _listed(each.python_version for each in environments),
        "Cost limit": "the default" if plan.max_attempt_cost is None else f"${plan.max_attempt_cost:g}",
        "Time limit": _listed(f"{each.limits.seconds} s" for each in environments),
        "Agent Bench": _listed(each.harness_version for each in environments),
    }
    revisions = {ref.name: ref for ref in plan.providers}
    for name in providers:
        provider = catalog.provider(name, revisions[name].revision).spec
        setting[f"{provider.name}: revision"] = _with_hash(str(provider.revision), revisions[name].sha256)
        package = LANGUAGES[plan.language].sdk(provider)
        setting[f"{provider.name}: SDK"] = _sdk_versions(arm.only(name), package) if package else ""
    return setting


def _sdk_versions(arm: Arm, package: str) -> str:
    folders = [attempt.summary.path for attempt in arm.counted if attempt.summary]
    workspaces = (read_record(Workspace, folder / "workspace.json", MAX_BUNDLE_BYTES) for folder in folders)
    versions = [each.dependencies.get(package) for each in workspaces if each.exported]
    return _listed(f"{package} {version}" if version else "not used" for version in versions)


def _with_hash(name: str, sha256: str | None) -> str:
    return f"{name} ({sha256[:8]})" if sha256 else name


def _listed(values: Iterable[str | None]) -> str:
    return ", ".join(sorted({value for value in values if value}))
