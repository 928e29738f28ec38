"""No stored file may hold a real-looking key."""

from pathlib import Path

from bench.archive.key_shapes import key_like_spans
from bench.study.verify.fault import Faults


def check_keys(path: Path, shapes: frozenset[str], faults: Faults) -> None:
    text = path.read_bytes().decode("latin-1")
    if spans := key_like_spans(text, shapes):
        line = text.count("\n", 0, spans[0][0]) + 1
        faults.add(
            path,
            f"holds what looks like a real key, on line {line}. Revoke it, and keep the file out of git; "
            "`bench withdraw RUN_ID --purge` removes an attempt's evidence.",
        )
