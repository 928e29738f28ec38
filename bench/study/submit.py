"""Turns verified records into a branch, a commit and the text of a pull request."""

import hashlib
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from bench.archive.changes import Change, read_change, usual_base
from bench.archive.files import write_whole
from bench.archive.git import commit, commit_obstacle, git
from bench.archive.records import read_studies, read_study
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.text import counted, one_line
from bench.study.state import StudyState, read_attempt_state, read_study_state

_OUTCOMES = ("passed", "failed", "blocked", "harness-error", "purged")
_DECLARATION = """\
## The operator confirms

- [ ] Every attempt that I started for this study is here, and none was run again unseen.
- [ ] I read each smoke attempt before I signed it off.
- [ ] I looked for private data in the bundles, and they may be published under this repository's licence.
- [ ] The affiliation names any tie that I have to a provider or to the agent's maker.
"""


@dataclass(frozen=True)
class PullRequest:
    branch: str
    title: str
    body: Path
    commands: list[str]


def proposed_change(repository: Repository, base: str | None, study: str | None) -> Change:
    """With a study, the other records that git has not been given stay out."""
    if obstacle := commit_obstacle(repository.root):
        raise BenchError(obstacle)
    base = base or usual_base(repository)
    if base is None:
        raise BenchError(
            "There is no main branch to compare with. Commit the repository, or give --base REF."
        )
    change = read_change(repository, base)
    if study is not None:
        own = read_study_state(repository, read_study(repository, study))
        names = own.run_ids | {own.entry.path.name}
        others = {path for path in change.paths if _record(path) and path.split("/")[2] not in names}
        if tracked := others - change.untracked:
            raise BenchError(
                f"This branch differs from {base} in more than {own.entry.name}, and {_record(min(tracked))} "
                f"would go along. If that is an earlier submission, leave its branch with "
                f"`git switch --detach {base}`, which keeps what is not committed, and submit again. "
                "To send it all together, leave out the study's name."
            )
        change = replace(change, added=change.added - others)
    if not any(map(_record, change.paths)):
        raise BenchError(
            f"There is nothing to submit: {base} has it all. `bench status` gives the next step."
        )
    return change


def prepare(repository: Repository, change: Change, branch: str | None) -> PullRequest:
    """Commits a verified change on a branch, and writes the text of its pull request."""
    if git(repository.root, "status", "--porcelain", "--", "protocols"):
        raise BenchError(
            "protocols/ has changes that are not committed, so the pull request would lack what it was "
            "verified with. Merge them first, or run `git stash --include-untracked -- protocols`."
        )
    records = sorted(set(filter(None, map(_record, change.paths))))
    studies = [
        study
        for study in (read_study_state(repository, entry) for entry in read_studies(repository).values())
        if study.run_ids & change.new_attempts or f"data/studies/{study.entry.path.name}" in records
    ]
    if studies:
        what = "Add the study" if change.new_attempts else "Plan the study"
        title = f"{what} {', '.join(study.entry.name for study in studies)}"
    else:
        title = f"Add {_contents(change)}"
    if purged := _purged(change):
        title += f", and delete the evidence of {counted(len(purged), 'attempt')}"
    # The same records give the same name, and two people's never do.
    digest = hashlib.sha256("\n".join(sorted(change.paths)).encode()).hexdigest()[:8]
    branch = branch or (f"study/{studies[0].entry.spec.name}-{digest}" if studies else f"records/{digest}")
    body = repository.private("pull-requests") / f"{digest}.md"
    write_whole(body, _text(repository, change, studies).encode())
    if git(repository.root, "branch", "--show-current").strip() != branch:
        try:
            git(repository.root, "switch", f"--create={branch}")
        except BenchError as error:
            raise BenchError(f"{error}. Name another branch with --branch.") from error
    present = [path for record in records if (path := repository.root / record).exists()]
    commit(repository, present, f"{title}\n\nIt holds {_contents(change)}, verified against {change.base}.")
    commands = [
        ["git", "push", "--set-upstream", "origin", branch],
        ["gh", "pr", "create", "--title", title, "--body-file", str(body)],
    ]
    return PullRequest(branch, title, body, [shlex.join(command) for command in commands])


def _record(path: str) -> str | None:
    """The bundle, plan or folder of records that a file belongs to."""
    parts = path.split("/")
    return "/".join(parts[:3]) if parts[0] == "data" and len(parts) >= 3 else None


def _contents(change: Change) -> str:
    folders = Counter(path.split("/")[1] for path in change.added | change.edited if _record(path))
    amounts = {
        "study plan": folders["studies"],
        "attempt": len(change.new_attempts),
        "review record": folders["reviews"],
        "provider record": folders["providers"],
    }
    return ", ".join(counted(amount, noun) for noun, amount in amounts.items() if amount) or "no new record"


def _purged(change: Change) -> list[str]:
    """In a verified change, only a purge removes a bundle's files."""
    return sorted({path.split("/")[2] for path in change.removed if path.startswith("data/runs/")})


def _text(repository: Repository, change: Change, studies: list[StudyState]) -> str:
    parts = [f"This adds {_contents(change)}. `bench verify --base` found no faults.\n"]
    if purged := _purged(change):
        warning = "These attempts are purged: all but the manifest is deleted, and each counts as not passed."
        lines = [f"- `{run_id}`" for run_id in purged]
        parts.append("\n".join(["## This deletes evidence", "", warning, "", *lines, ""]))
    parts += map(_study_text, studies)
    loose = sorted(change.new_attempts.difference(*(study.run_ids for study in studies)))
    if loose:
        lines = [f"- `{run_id}`: {read_attempt_state(repository, run_id).outcome}" for run_id in loose]
        parts.append("\n".join(["## Attempts outside a study, which are not ranked", "", *lines, ""]))
    return "\n".join([*parts, _DECLARATION] if change.new_attempts else parts)


def _study_text(study: StudyState) -> str:
    spec = study.entry.spec
    lines = [
        f"## {study.entry.name}",
        "",
        f"- Kind: {'a rehearsal, which says nothing about a provider' if spec.rehearsal else 'live'}",
        f"- Protocol: {spec.protocol.version}",
        f"- Agent: {_literal(' '.join(filter(None, [spec.agent, spec.cli_version, spec.model])))}",
        f"- Operator: {_literal(spec.operator)}",
        f"- Affiliation: {_literal(spec.affiliation)}",
        "",
        f"| Provider | planned | replacements | {' | '.join(_OUTCOMES)} |",
        "|---" * (3 + len(_OUTCOMES)) + "|",
    ]
    for provider in spec.providers:
        own = study.only(provider.name)
        outcomes = Counter[str](attempt.outcome for attempt in own.attempts)
        cells = [provider.name, own.planned, own.replaced, *(outcomes[outcome] for outcome in _OUTCOMES)]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join([*lines, ""])


def _literal(text: str) -> str:
    """A code span, in which Markdown sees no link, image or mention."""
    return "`" + one_line(text).replace("`", "'") + "`"
