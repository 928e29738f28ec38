"""`data/attestations/`: Sigstore bundles in which a GitHub workflow signed the manifests that it made.

They are verified offline. `sigstore` is slow to import, so that happens only once there is one to verify.
"""

import re
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import AliasPath, BaseModel, Field

from bench.archive.files import read_bytes, read_text
from bench.archive.repository import Repository
from bench.model.base import RUN_ID_PATTERN, Sha256
from bench.model.errors import BenchError
from bench.model.text import one_line

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

TRUSTED_ROOT = ".github/trusted-root.json"
"""Sigstore's public keys, relative to the repository."""

_GITHUB = "https://github.com/"
_ISSUER = "https://token.actions.githubusercontent.com"
_RUN = re.compile(r"https://github\.com/[\w.-]+/[\w.-]+/actions/runs/[0-9]+/attempts/([0-9]+)", re.ASCII)
_SUBJECT = re.compile(rf"data/runs/({RUN_ID_PATTERN})/manifest\.json")
_UNTRUSTED = "Remove it, and its attempts are self-reported."


@dataclass(frozen=True)
class Attestation:
    run: str
    """The address of the workflow's run."""
    manifests: Mapping[str, str]
    """The SHA-256 of each signed manifest, by run ID."""


class _Subject(BaseModel):
    name: str
    sha256: Sha256 = Field(validation_alias=AliasPath("digest", "sha256"))


class _Statement(BaseModel):
    """The part of an in-toto statement that says what was signed."""

    subject: list[_Subject]


def accepts(accepted: Collection[str], workflow: str) -> bool:
    """Whether `OWNER/REPOSITORY/PATH@COMMIT` is listed. GitHub's names ignore letter case."""
    return workflow.lower() in map(str.lower, accepted)


class AttestationReader:
    """Verifies attestations against a repository's trusted root and its list of accepted workflows."""

    def __init__(self, repository: Repository, where: str = "") -> None:
        """`where`, such as " on main", says in errors whose root and list they are."""
        from sigstore.errors import Error
        from sigstore.models import TrustedRoot
        from sigstore.verify import Verifier

        if not (path := repository.root / TRUSTED_ROOT).exists():
            raise BenchError(
                f"There is no trusted root, {TRUSTED_ROOT}{where}. `bench init` adds Sigstore's."
            )
        self._accepted, self._where = repository.settings.attestation.accepted, where
        with tempfile.NamedTemporaryFile() as file:  # sigstore takes only a path, to plain UTF-8.
            Path(file.name).write_bytes(read_text(path).encode())
            try:
                self._verifier = Verifier(trusted_root=TrustedRoot.from_file(file.name))
            except (Error, ValueError) as error:
                raise BenchError(
                    f"{TRUSTED_ROOT}{where} is not a Sigstore trusted root. Restore it from git."
                ) from error

    def read(self, path: Path) -> Attestation:
        """Raises BenchError unless an accepted workflow signed it, in a first run on GitHub's own runner."""
        from sigstore.errors import Error
        from sigstore.models import Bundle
        from sigstore.verify.policy import OIDCIssuerV2

        try:
            bundle = Bundle.from_json(read_bytes(path))
        except (Error, ValueError) as error:
            raise BenchError(
                f"{path} is not a Sigstore bundle of a public repository. {_UNTRUSTED}"
            ) from error
        try:
            kind, payload = self._verifier.verify_dsse(bundle, OIDCIssuerV2(_ISSUER))
        # The library lets a made-up certificate or log entry raise more than its own errors.
        except Exception as error:
            raise BenchError(
                f"{path} has no valid signature from GitHub Actions under the trusted root, {TRUSTED_ROOT}"
                f"{self._where} ({one_line(str(error), 120)}). {_UNTRUSTED}"
            ) from error
        if objection := self._objection(bundle.signing_certificate):
            raise BenchError(f"{path} {objection}. {_UNTRUSTED}")
        if not (manifests := _manifests(kind, payload)):
            raise BenchError(f"{path} signs something other than bundles' manifests. Remove it.")
        return Attestation(_claim(bundle.signing_certificate, 21), manifests)

    def _objection(self, certificate: "Certificate") -> str | None:
        workflow = _claim(certificate, 9).removeprefix(_GITHUB).partition("@")[0]
        commit, run = _claim(certificate, 10), _RUN.fullmatch(_claim(certificate, 21))
        listed = f"[attestation] in bench.toml{self._where}"
        if not accepts([line.partition("@")[0] for line in self._accepted], workflow):
            return f"was signed by another workflow than {listed} accepts: {workflow}"
        if not accepts(self._accepted, f"{workflow}@{commit}"):
            return f"was signed by {workflow} at an unlisted commit, {commit}, which is not under {listed}"
        if _claim(certificate, 11) != "github-hosted":
            return "was signed on a self-hosted runner, which its owner controls"
        if run is None:
            return "names no run on github.com"
        if run[1] != "1":
            return f"was signed in a re-run ({run[0]}), which could hide what the first run did"
        return None


def _claim(certificate: "Certificate", number: int) -> str:
    """One of the facts about a job that Sigstore's authority puts in its certificate; empty if absent."""
    from cryptography.hazmat import asn1

    for extension in certificate.extensions:
        if extension.oid.dotted_string == f"1.3.6.1.4.1.57264.1.{number}":
            return asn1.decode_der(str, extension.value.value)
    return ""


def _manifests(kind: str, payload: bytes) -> dict[str, str]:
    """Empty unless this is an in-toto statement about manifests alone."""
    try:
        subjects = _Statement.model_validate_json(payload).subject
    except ValueError:
        return {}
    named = {match[1]: s.sha256 for s in subjects if (match := _SUBJECT.fullmatch(s.name))}
    return named if kind == "application/vnd.in-toto+json" and len(named) == len(subjects) else {}
