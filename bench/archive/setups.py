"""`data/providers/NAME/`: product facts, and one file for each setup report or documentation review."""

import hashlib
from pathlib import Path

from bench.archive.repository import Repository, write_whole
from bench.model.errors import BenchError
from bench.model.reading import dump_record, read_record
from bench.model.setup import Fact, ProductFacts, Report, ReportFile

FACTS = "facts.json"


def read_facts(repository: Repository, provider: str) -> tuple[Fact, ...]:
    path = repository.providers / provider / FACTS
    if not path.exists():
        return ()
    record = read_record(ProductFacts, path)
    _check_folder(path, record.provider)
    return record.facts


def read_reports(repository: Repository, provider: str) -> tuple[Report, ...]:
    """Oldest first."""
    paths = sorted((repository.providers / provider).glob("*.json"))
    reports = [read_report(path) for path in paths if path.name != FACTS]
    return tuple(sorted(reports, key=lambda report: report.date))


def read_report(path: Path) -> Report:
    report = read_record(ReportFile, path).root
    _check_folder(path, report.provider)
    return report


def add_report(repository: Repository, report: Report) -> Path:
    """The file is named by its content, so recording a report twice leaves one."""
    content = dump_record(report)
    name = f"{report.kind}-{report.date}-{hashlib.sha256(content).hexdigest()[:8]}.json"
    path = repository.providers / report.provider / name
    write_whole(path, content)
    return path


def _check_folder(path: Path, provider: str) -> None:
    if path.parent.name != provider:
        raise BenchError(f"{path} is about {provider}. Move it to that provider's folder.")
