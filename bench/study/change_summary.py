"""A verified change in words: the text of its pull request, and the summary of its check."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bench.archive.changes import Change
from bench.archive.repository import Repository
from bench.model.markdown import code_span, table
from bench.model.text import counted, dollars
from bench.study.effects import effects_of, rate
from bench.study.provenance import Provenance
from bench.study.review_text import describe_mode
from bench.study.state import AttemptState, StudyState

_OUTCOMES = ("passed", "failed", "blocked", "harness-error", "purged")


@dataclass(frozen=True)
class ChangeSummary:
    change: Change
    studies: list[StudyState]
    """Those that the change plans or adds attempts to."""
    title: str
    contents: str
    """Such as "1 study plan, 28 attempts"."""
    effects: list[str]
    markdown: str


def summarize_change(
    repository: Repository,
    change: Change,
    states: Mapping[str, AttemptState],
    studies: Collection[StudyState],
    provenance: Provenance,
) -> ChangeSummary:
    """`states` and `studies` are all that the repository has, as verification read them without a fault."""
    touched = [s for s in studies if s.run_ids & change.new_attempts or change.adds(s.entry.path)]
    effects, contents = effects_of(repository, change, states, studies), _contents(change)
    loose = sorted(change.new_attempts.difference(*(study.run_ids for study in touched)))
    parts = [
        _section("Read this first", effects),
        f"This adds {contents}. `bench verify --base` found no faults.\n",
        *(_study_text(study, provenance) for study in touched),
        _section(
            "Attempts outside a study, which are not ranked",
            [f"`{run_id}`: {states[run_id].outcome}" for run_id in loose],
        ),
    ]
    markdown = "\n".join(filter(None, parts))
    return ChangeSummary(change, touched, _title(change, touched, contents), contents, effects, markdown)


def _title(change: Change, studies: list[StudyState], contents: str) -> str:
    kind = "matrix" if all(study.entry.spec.matrix for study in studies) else "study"
    names = ", ".join(dict.fromkeys(study.entry.command_name for study in studies))
    title = f"{'Add' if change.new_attempts else 'Plan'} the {kind} {names}" if studies else f"Add {contents}"
    # In a verified change, only a purge removes a bundle's files.
    purged = {name.split("/")[2] for name in change.removed if name.startswith("data/runs/")}
    return f"{title}, and delete the evidence of {counted(len(purged), 'attempt')}" if purged else title


def _contents(change: Change) -> str:
    folders = Counter(name.split("/")[1] for name in change.added | change.edited if name.startswith("data/"))
    amounts = {
        "study plan": folders["studies"],
        "attempt": len(change.new_attempts),
        "attestation": folders["attestations"],
        "review record": folders["reviews"],
        "replay": folders["replays"],
        "provider record": folders["providers"],
    }
    return ", ".join(counted(amount, noun) for noun, amount in amounts.items() if amount) or "no new record"


def _section(title: str, items: list[str]) -> str:
    return "\n".join([f"## {title}", "", *(f"- {item}" for item in items), ""]) if items else ""


def _study_text(study: StudyState, provenance: Provenance) -> str:
    spec, runs = study.entry.spec, provenance.runs_of(study)
    facts = [
        f"Kind: {describe_mode(spec.mode, own_server=spec.own_server)}",
        f"Protocol: {spec.protocol.version}, in {spec.language}",
        f"Agent: {code_span(' '.join(filter(None, [spec.agent, spec.cli_version, spec.model])))}",
        f"Operator: {code_span(spec.operator)}",
        f"Affiliation: {code_span(spec.affiliation)}",
    ]
    if study.run_ids:
        facts.append(f"Provenance: attested by {', '.join(runs)}" if runs else "Provenance: self-reported")
    if spec.own_endpoint:
        facts.append("The model ran at the operator's own endpoint, so nobody else can tell what answered.")
    if spec.max_attempt_cost:
        facts.append(f"An attempt fails once it has cost {dollars(spec.max_attempt_cost)}.")
    if spec.conditions:
        facts.append(f"Conditions: {', '.join(each.name for each in spec.conditions)}")
    if old := sum(summary.attempt.format == 1 for summary in study.summaries):
        facts.append(
            f"Cost, tokens, model, time and trace are unchecked in {counted(old, 'attempt')} of format 1."
        )
    heading = "baseline's rate" if spec.conditions else "rate"
    headings, rows = ["Provider", "planned", "replacements", *_OUTCOMES, heading], []
    for provider in spec.providers:
        own = study.only(provider.name)
        outcomes = Counter[str](attempt.outcome for attempt in own.attempts)
        tallies = own.planned, own.replaced, *(outcomes[outcome] for outcome in _OUTCOMES)
        rows.append([provider.name, *map(str, tallies), rate(own)])
    return "\n".join([_section(study.entry.name, facts), table(headings, rows), ""])
