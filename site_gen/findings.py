"""Each provider's page of findings."""

from typing import NamedTuple

from bench.results.collection import MatrixResults, Results, StudyResults
from bench.results.findings.recurring import Finding, findings_of, searched
from bench.results.rows import Listing
from site_gen.writer import Writer


class FindingGroup(NamedTuple):
    """Attempts that may be counted together: those of a matrix, of a study, or of none and all alike."""

    anchor: str
    source: MatrixResults | StudyResults | None
    attempts: list[Listing]
    findings: list[Finding]


def write_findings(writer: Writer, results: Results, *, with_rehearsals: bool) -> None:
    sources = {name: results.matrix_of(study) or study for name, study in results.studies.items()}
    for name, provider in results.providers.items():
        alike: dict[str, list[Listing]] = {}
        for listing in searched(provider.attempts):
            row = listing.row
            if row.mode != "rehearsal" or with_rehearsals:
                loose = f"{row.mode}-{row.language}-{row.protocol}" + "-server" * bool(row.own_server)
                anchor = f"in-{sources[row.study].name}" if row.study else loose.replace("/", "-")
                alike.setdefault(anchor, []).append(listing)
        groups = [
            FindingGroup(anchor, sources.get(own[0].row.study or ""), own, findings_of(own))
            for anchor, own in alike.items()
        ]
        writer.page(
            f"providers/{name}/findings",
            f"{provider.spec.title}: findings",
            "findings.html",
            f"What often went wrong when coding agents used {provider.spec.title}'s API.",
            provider=name,
            groups=groups,
        )
