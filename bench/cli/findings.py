"""`bench findings`."""

import click

from bench.cli.common import collect_garbage_less_often, json_option, repository, say, say_json
from bench.cli.option import option
from bench.model.errors import BenchError
from bench.model.text import counted


@click.command()
@click.argument("name")
@option("--markdown", is_flag=True, help="Print a report to paste into a tracker.")
@json_option
def findings(name: str, markdown: bool, as_json: bool) -> None:
    """List what went wrong again and again in a study or a matrix, the most frequent first.

    It includes mistakes that the agent recovered from, and needs no review.
    """
    if markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    collect_garbage_less_often()
    from bench.archive.matrices import read_plans
    from bench.results.findings import report
    from bench.results.findings.recurring import findings_of, searched
    from bench.results.rows import read_attempts
    from bench.results.setting import sentence_of
    from bench.study.provenance import Provenance

    repo = repository()
    try:
        plans = read_plans(repo, name)
    except BenchError as error:
        if name.strip().lower() not in (*repo.catalog.all_provider_names(), *repo.run_ids()):
            raise
        raise BenchError(
            f"Findings are counted over a study or a matrix, not over a provider or one attempt. {error}"
        ) from error
    studies = {entry.name: entry for entry in plans.members}
    read = read_attempts(repo, studies, Provenance.read(repo), only_planned=True)
    attempts = searched(listing for listing, _ in read)
    found = findings_of(attempts)
    if as_json:
        say_json(report.as_document(found))
        return
    if markdown:
        say(f"## Findings of {plans.name}\n")
    languages = " and ".join(sorted({entry.spec.language for entry in plans.members}))
    scope = f"{counted(len(attempts), 'counted attempt')}, in {languages}"
    say(f"{counted(len(found), 'finding')} from {scope}. {sentence_of(plans.members[0].spec)}")
    for line in report.as_lines(found, repo.settings.site.url, markdown=markdown):
        say(line)
