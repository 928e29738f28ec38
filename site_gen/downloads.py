"""What an attempt's page offers for download: each file of its bundle, and one archive of them all."""

import io
import tarfile
from collections.abc import Iterable, Mapping

from isal import igzip

from bench.archive.bundles import MANIFEST
from bench.archive.files import sha256_of
from bench.model.bundle import Manifest, ManifestEntry
from bench.model.parsing import dump_record
from site_gen.writer import Writer

COMPRESS_FROM = 16_000
"""Smaller files are served as they are, so that a browser opens them."""
SMALL_BUNDLE = 100_000
ARCHIVED_ATTEMPTS = 500
"""A larger bundle has an archive while it is among so many newest, as that doubles the room it takes."""


def newest(run_ids: Iterable[str]) -> set[str]:
    by_day = sorted(run_ids, key=lambda run_id: run_id[-len("2000-01-01-00000000") :])
    return set(by_day[-ARCHIVED_ATTEMPTS:])


def write_downloads(
    writer: Writer, manifest: Manifest, stored: Mapping[str, bytes], *, recent: bool
) -> tuple[dict[str, tuple[ManifestEntry, str | None]], str | None]:
    """Returns each file with the name that it is served under, if it is, and the archive's name.

    `stored` is empty for a purged bundle.
    """
    listed = manifest.files if stored else ()
    contents = {MANIFEST: dump_record(manifest)} | {entry.path: stored[entry.path] for entry in listed}
    itself = ManifestEntry(path=MANIFEST, size=len(contents[MANIFEST]), sha256=sha256_of(contents[MANIFEST]))
    folder = f"attempts/{manifest.run_id}"
    files = {e.path: (e, _serve(writer, folder, e.path, contents[e.path])) for e in (itself, *listed)}
    if not listed or not (recent or sum(entry.size for entry in listed) <= SMALL_BUNDLE):
        return files, None
    archive = f"{manifest.run_id}.tar.gz"
    writer.file(f"{folder}/{archive}", _compress(_tar(manifest.run_id, contents)))
    return files, archive


def _serve(writer: Writer, folder: str, name: str, content: bytes) -> str | None:
    """Raw evidence is never served as HTML."""
    if len(content) < COMPRESS_FROM:
        name = name if name.endswith((".json", ".txt")) else f"{name}.txt"
    elif name == "trace.json":
        return None  # It repeats stdout.txt, and would take a third of the site's room.
    else:
        name, content = f"{name}.gz", _compress(content)
    writer.file(f"{folder}/{name}", content)
    return name


def _tar(folder: str, contents: Mapping[str, bytes]) -> bytes:
    """With no times and no owners, so that builds are byte-identical."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in contents.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return file.getvalue()


def _compress(content: bytes) -> bytes:
    # With zlib, compressing is the largest single cost of a build.
    return igzip.compress(content, compresslevel=1, mtime=0)
