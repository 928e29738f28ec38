"""`bench protocol`: the versions of the protocol and the revisions of the providers' files."""

from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import click

from bench.cli.common import (
    confirm_run,
    json_option,
    repository,
    say,
    say_json,
    say_table,
    server_option,
    tell,
    yes_option,
)
from bench.cli.option import option

if TYPE_CHECKING:
    from bench.archive.catalog import ProtocolEntry
    from bench.archive.versions import CatalogEntry
    from bench.model.provider import Provider


@click.group()
def protocol() -> None:
    """List, read, start, compare and freeze versions.

    A NAME is a protocol's version (2.1.0 for email, sms/1.0.0, or gitea/triage/1.0.0 for an open job),
    a provider's revision (resend/1), or a provider, for its newest.
    """


@protocol.command("list")
@json_option
def list_versions(as_json: bool) -> None:
    """List the protocols and provider revisions, and which are frozen."""
    from bench.archive.catalog import ProtocolEntry
    from bench.archive.versions import all_entries, line_advice

    catalog = repository().catalog
    entries = all_entries(catalog)
    if as_json:
        protocols = [_summary(entry) for entry in entries if isinstance(entry, ProtocolEntry)]
        providers = [_summary(entry) for entry in entries if not isinstance(entry, ProtocolEntry)]
        say_json({"protocols": protocols, "providers": providers})
        return
    rows = [
        (row["label"], row["state"], str(row["sha256"])[:12], row["title"]) for row in map(_summary, entries)
    ]
    say_table(("Name", "State", "Hash", "Title"), rows)
    for category in catalog.categories():
        if advice := line_advice(catalog, category):
            say(f"\n{catalog.category(category).title}: {advice}")


@protocol.command()
@click.argument("name", required=False)
@json_option
def show(name: str | None, as_json: bool) -> None:
    """Show a protocol's rules and prompt, or a provider's routes. By default email's default version."""
    from bench.archive.catalog import ProtocolEntry
    from bench.archive.versions import find_entry, label, seal_state

    catalog = repository().catalog
    entry = find_entry(catalog, name) if name else catalog.protocol()
    if as_json:
        prompt = {"prompt": entry.prompt} if isinstance(entry, ProtocolEntry) else {}
        say_json(entry.spec.model_dump(mode="json") | _summary(entry) | prompt)
        return
    say(f"{label(entry)}: {entry.spec.title}\n{seal_state(entry).capitalize()}, SHA-256 {entry.sha256}\n")
    if isinstance(entry, ProtocolEntry):
        _show_protocol(entry)
    else:
        _show_provider(entry.spec)


@protocol.command()
@click.argument("name", metavar="VERSION|PROVIDER")
@option(
    "--from",
    "source",
    metavar="NAME",
    help="What to copy. By default the newest, but never of a later major version.",
)
def new(name: str, source: str | None) -> None:
    """Start a draft: a protocol's new version, a provider's next revision, or an open job.

    CATEGORY/JOB/1.0.0 starts an open job, with its category and provider if they are new.
    """
    from bench.archive.catalog import ProtocolEntry
    from bench.archive.state_files import state_path
    from bench.archive.versions import label, seal_state, start_draft

    catalog = repository().catalog
    entry = start_draft(catalog, name, source, datetime.now(UTC).date())
    say(str(entry.path))
    if not (isinstance(entry, ProtocolEntry) and entry.spec.is_open):
        tell(f"Edit the draft, rehearse it, then run `bench protocol freeze {label(entry)}`.")
        return
    tell(f"Fill in these, as docs/own-server.md describes:\n  {entry.path.with_name('prompt.md')}: the job")
    for provider in map(catalog.provider, entry.spec.states):
        tell(f"  {state_path(entry.path, provider.spec.name)}: its data, and what must hold afterwards")
        if seal_state(provider) == "draft":
            tell(f"  {provider.path}: `hosts` and `credential`")
    tell(f"Next: bench run --protocol {label(entry)} --server URL --rehearse --agent script --script FILE")


@protocol.command()
@click.argument("old")
@click.argument("new")
@json_option
def diff(old: str, new: str, as_json: bool) -> None:
    """Show what differs between two protocols, or two provider revisions."""
    from bench.archive.versions import difference, find_entry, label

    catalog = repository().catalog
    before, after = find_entry(catalog, old), find_entry(catalog, new)
    lines = difference(before, after)
    if as_json:
        say_json({"old": label(before), "new": label(after), "diff": lines})
    else:
        say("\n".join(lines) or "They are the same.")


@protocol.command()
@click.argument("names", nargs=-1, metavar="NAME...")
@server_option
@yes_option
def freeze(names: tuple[str, ...], server: str | None, yes: bool) -> None:
    """Record the hash of drafts. From then on `bench verify` fails if they change.

    An open job is first tried on --server, and refused if a program that does nothing would pass.
    """
    from bench.archive import versions
    from bench.archive.catalog import ProtocolEntry
    from bench.archive.drafts import set_aside_stale

    catalog = repository().catalog
    if not names:
        drafts = [
            versions.label(e) for e in versions.all_entries(catalog) if versions.seal_state(e) == "draft"
        ]
        raise click.UsageError(f"Name what to freeze. Drafts: {', '.join(drafts) or 'none'}.")
    entries = [versions.find_entry(catalog, name) for name in names]
    for line in set_aside_stale(repository()):
        tell(line)
    frozen = versions.freeze(catalog, entries, partial(_try_out, server, yes) if server else None)
    for entry in entries:
        name = versions.label(entry)
        say(
            f"Froze {name}. Commit {entry.seal} with it." if entry in frozen else f"{name} is frozen already."
        )
        if (
            entry in frozen
            and not isinstance(entry, ProtocolEntry)
            and entry.spec.revision == 1
            and entry.spec.routes
        ):
            tell(
                "A rehearsal without the provider's real SDK shows only that its file agrees with itself. "
                "If you have made none, see docs/add-a-provider.md before you commit."
            )


def _try_out(server: str, yes: bool, entry: "ProtocolEntry") -> None:
    from bench.batch.accounts import read_account
    from bench.batch.seeds import try_job

    repo = repository()
    for provider in map(repo.catalog.provider, entry.spec.states):
        account = read_account(entry.spec, provider.spec, repo.variables())
        tell(f"This seeds {server} for {entry.spec.version}, reads it back, and tears the seed down.")
        if not yes:
            confirm_run()
        results = try_job(repo, entry, provider, account, server)
        rows = [(each.label, "pass" if each.is_met else "fail", each.found) for each in results]
        say_table(("Checked for", "With no program", "Found"), rows)


def _summary(entry: "CatalogEntry") -> dict[str, object]:
    from bench.archive.versions import label, seal_state

    return {
        "label": label(entry),
        **entry.ref.model_dump(),
        "state": seal_state(entry),
        "title": entry.spec.title,
    }


def _show_protocol(entry: "ProtocolEntry") -> None:
    spec, limits = entry.spec, entry.spec.limits
    say(spec.summary)
    say(f"\nLanguages: {', '.join(spec.languages)}\nImage: {spec.image}")
    say(f"Limits: {limits.cpus:g} CPUs, {limits.memory_mb} MB, {limits.seconds} s, {limits.turns} turns")
    say(f"Attempts for each provider: {spec.repetitions}{', after a smoke attempt' if spec.smoke else ''}")
    if spec.changes:
        say(f"\nChanges since {spec.supersedes}:\n" + "\n".join(f"- {change}" for change in spec.changes))
    say()
    if spec.steps:
        actions = spec.category.actions
        rows = [
            (step.action, str(step.at_most), "; ".join(each.summary for each in actions[step.action].guards))
            for step in spec.steps
        ]
        say_table(("Step", "At most", "Guards"), rows)
        say()
    for provider, state in spec.states.items():
        say_table(
            (f"Checked for at {provider}", "Passes if"), [(each.label, each.holds) for each in state.expect]
        )
        say()
    say_table(
        ("Check", "On failure", "Holds when"), [(c.id, c.on_failure, c.holds_when) for c in spec.checks]
    )
    say(f"\nPrompt:\n\n{entry.prompt.rstrip()}")


def _show_provider(spec: "Provider") -> None:
    from bench.simulator.provider import account_states

    say(f"Hosts: {', '.join(spec.hosts)}")
    say(f"Variables: {', '.join([spec.credential.variable, *(each.name for each in spec.variables)])}")
    if not spec.routes:
        return
    say(f"States for --account: {', '.join(account_states(spec))}\n")
    rows = [
        (
            "send, refused" if route.kind == "send" and not route.layout else route.kind,
            route.method,
            route.path,
        )
        for route in spec.routes
    ]
    say_table(("Route", "Method", "Path"), rows)
