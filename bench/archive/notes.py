"""`data/reviews/RUN_ID/`: one file for each review, regrade or withdrawal."""

import hashlib
from datetime import UTC
from pathlib import Path

from bench.archive.repository import Repository, write_whole
from bench.model.errors import BenchError
from bench.model.reading import dump_record, read_record
from bench.model.review import Note, NoteFile


def read_notes(repository: Repository, run_id: str) -> tuple[Note, ...]:
    """Oldest first."""
    notes = map(read_note, sorted((repository.reviews / run_id).glob("*.json")))
    return tuple(sorted(notes, key=lambda note: note.at))


def read_note(path: Path) -> Note:
    note = read_record(NoteFile, path).root
    if note.run_id != path.parent.name:
        raise BenchError(f"{path} is about {note.run_id}. A record cannot be moved to another attempt.")
    return note


def add_note(repository: Repository, note: Note) -> Path:
    content = dump_record(note)
    name = f"{note.at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{note.kind}-{hashlib.sha256(content).hexdigest()[:8]}"
    path = repository.reviews / note.run_id / f"{name}.json"
    write_whole(path, content)
    return path
