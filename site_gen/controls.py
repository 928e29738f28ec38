"""The page of the controls: how the judge did on scripted agents whose right verdict is known."""

import shlex

from bench.archive.files import read_record, read_text
from bench.model.controls import ControlResult, ControlTable
from bench.results.outcomes import failure_labels
from bench.scripted.controls import controls
from site_gen.writer import Writer


def write_controls(writer: Writer) -> None:
    catalog, path = writer.repository.catalog, writer.repository.controls
    table = read_record(ControlTable, path).results if path.exists() else ()
    shipped = {control.name: control for control in controls()} if table else {}

    def command(result: ControlResult) -> str | None:
        """What gives this row again; None if this release or repository lacks its script or protocol."""
        if not (control := shipped.get(result.name)) or result.protocol not in versions:
            return None
        words = ["bench", "run", control.provider, "--protocol", result.protocol, "--rehearse"]
        words += ["--agent", "script", "--sandbox", "local", "--script", control.name]
        words += ["--account", control.account_state] if control.account_state else []
        words += ["--language", result.language] if result.language != "node" else []
        words += ["--server", "SERVER_URL"] if catalog.protocol(result.protocol).spec.is_open else []
        return shlex.join(words)

    versions = catalog.all_versions()
    writer.page(
        "controls",
        "Controls",
        "controls.html",
        "How the judge did on scripted agents whose right verdict is known.",
        controls=table,
        versions=versions,
        shipped=shipped,
        command=command,
        labels=failure_labels(*(catalog.protocol(version).spec for version in versions)),
    )
    for name, control in shipped.items():
        writer.file(f"controls/{name}.sh.txt", control.script.text)
    if table:
        writer.file("controls/controls.json", read_text(path))
