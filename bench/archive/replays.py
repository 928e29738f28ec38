"""`data/replays/RUN_ID/`: one file for each replay of an attempt."""

from datetime import UTC
from pathlib import Path

from bench.archive.files import read_record, sha256_of, write_whole
from bench.archive.records import hashed_file_name, with_its_attempt
from bench.archive.repository import Repository
from bench.model.parsing import dump_record
from bench.model.replay import Replay

MAX_REPLAY_BYTES = 3_000_000


def replay_paths(repository: Repository, run_id: str) -> list[Path]:
    """Oldest first."""
    return sorted((repository.replays / run_id).glob("[!.]*.json"))


def read_replay(path: Path) -> Replay:
    return with_its_attempt(path, read_record(Replay, path, MAX_REPLAY_BYTES))


def replay_path(repository: Repository, replay: Replay) -> Path:
    name = hashed_file_name(f"{replay.at.astimezone(UTC):%Y%m%dT%H%M%SZ}", sha256_of(dump_record(replay)))
    return repository.replays / replay.run_id / name


def add_replay(repository: Repository, replay: Replay) -> Path:
    path = replay_path(repository, replay)
    write_whole(path, dump_record(replay))
    return path
