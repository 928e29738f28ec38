"""Each attestation is signed by an accepted workflow, and signs the bundles that are here."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.archive.attestations import TRUSTED_ROOT, AttestationReader
from bench.archive.changes import Change, copy_of
from bench.archive.repository import Repository
from bench.study.state import AttemptState
from bench.verify.faults import RESTORE, FileFaults


def check_attestations(
    repository: Repository,
    paths: Sequence[Path],
    states: Mapping[str, AttemptState],
    change: Change | None,
    faults: FileFaults,
) -> dict[str, str]:
    """Returns the address of the run that signed each manifest, by the manifest's SHA-256.

    Those that a change adds are verified with the base's root and list, so that it cannot bring its own.
    The others are verified with the work tree's, which will apply to them once the change is merged.
    """
    new = {path for path in paths if change and change.adds(path)}
    if change and new and TRUSTED_ROOT in change.paths:
        faults.add(
            repository.root / TRUSTED_ROOT,
            f"is a trusted root that comes with new attestations. Only the root on {change.base} is "
            "trusted: propose a new one in a change of its own.",
        )
    runs: dict[str, str] = {}
    for group, base in ((new, change), (set(paths) - new, None)):
        if not group:
            continue
        with faults.reading(repository.attestations):
            reader = _reader(repository, base)
            for path in sorted(group):
                with faults.reading(path):
                    attestation = reader.read(path)
                    runs |= dict.fromkeys(attestation.manifests.values(), attestation.run)
                    for run_id, signed in attestation.manifests.items():
                        if problem := _problem(states.get(run_id), signed, path):
                            faults.add(repository.runs / run_id, problem)
    return runs


def _reader(repository: Repository, base: Change | None) -> AttestationReader:
    if base is None:
        return AttestationReader(repository)
    with copy_of(repository, base.tip, ["bench.toml", TRUSTED_ROOT]) as copy:
        return AttestationReader(copy, f" on {base.base}")


def _problem(state: AttemptState | None, signed: str, attestation: Path) -> str | None:
    if state is None:
        return f"is missing, though {attestation} signs it. Restore it."
    # A broken bundle has no hash, and is a fault already.
    if state.manifest_sha256 not in (signed, ""):
        return f"was changed after {attestation} signed it. {RESTORE}"
    return None
