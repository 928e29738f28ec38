"""No stored file may hold a real-looking key."""

from contextlib import suppress
from pathlib import Path

from bench.agents import adapter, adapter_names
from bench.archive.key_shapes import key_like_spans
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.study.verify.fault import Faults


def known_shapes(repository: Repository) -> frozenset[str]:
    """Of every provider revision and every agent's model service."""
    shapes = {credential.shape for name in adapter_names() for credential in adapter(name).credentials}
    for name in repository.catalog.provider_names():
        for revision in repository.catalog.revisions(name):
            with suppress(BenchError):  # The check of versions reports a broken provider file.
                shapes.add(repository.catalog.provider(name, revision).spec.credential.shape)
    return frozenset(shapes)


def check_keys(path: Path, shapes: frozenset[str], faults: Faults) -> None:
    text = path.read_bytes().decode("latin-1")
    if spans := key_like_spans(text, shapes):
        line = text.count("\n", 0, spans[0][0]) + 1
        faults.add(
            path,
            f"holds what looks like a real key, on line {line}. Revoke it, and keep the file out of git; "
            "`bench withdraw RUN_ID --purge` removes an attempt's evidence.",
        )
