"""What kind of evidence there is about a provider, and whether it has been tested."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bench.model.setup import Report, SetupReport
from bench.study.standing import Standing


class Status(NamedTuple):
    evidence: str
    run_status: str


def status_of(
    attempts: Sequence[Standing],
    reports: Sequence[Report],
    planned_live: Collection[str],
    *,
    demo: bool = False,
) -> Status:
    """`planned_live` holds run IDs, since only its plan tells whether a purged attempt was live."""
    results = [attempt.result for attempt in attempts if attempt.result]
    live = [result for result in results if not result.rehearsal]
    task_run = bool(live) or any(attempt.run_id in planned_live for attempt in attempts)
    setups = [report for report in reports if isinstance(report, SetupReport)]
    setup_run = any(not report.blocked for report in setups)
    setup_attempt = any(report.blocked for report in setups)
    if not (task_run or setups):
        if demo and results:
            return Status("Rehearsal", "Simulated")
        return Status("Documentation review" if reports else "None", "Not yet tested")

    if task_run and setup_run:
        kinds = ["task + setup runs"]
    else:
        kinds = ["task run"] * task_run + ["setup run"] * setup_run
    evidence = " + ".join(kinds + ["setup attempt"] * setup_attempt).capitalize()
    outcomes = {result.outcome for result in live} | ({"blocked"} if setup_attempt else set())
    retained = [outcome for outcome in ("failed", "blocked") if outcome in outcomes]
    if not retained:
        return Status(evidence, "Completed")
    noun = "outcome" if len(retained) == 1 else "outcomes"
    return Status(evidence, f"Completed; {' and '.join(retained)} {noun} retained")
