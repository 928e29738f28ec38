"""Starts, compares and freezes protocol versions and provider revisions."""

import difflib
import json
import re
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import Literal

from bench.archive.catalog import (
    Catalog,
    ProtocolEntry,
    ProviderEntry,
    frozen_hash,
    job_of,
    unknown,
    version_numbers,
)
from bench.archive.files import read_text, write_whole
from bench.archive.prompts import render_prompt
from bench.archive.starter import has_example_prompt_for_another_job
from bench.archive.starter.jobs import job_files
from bench.archive.state_files import state_path
from bench.model.category import EMAIL, RUN_ID_VARIABLE, category_of
from bench.model.errors import BenchError
from bench.model.parsing import dump_record, parse_document, to_record
from bench.model.protocol import Protocol

CatalogEntry = ProtocolEntry | ProviderEntry

_JOB = re.compile(r"((?=[^/]{1,40}/)[a-z][a-z0-9]*(-[a-z0-9]+)*/){2}[^/]+")
_VERSION = re.compile(r"(0|[1-9][0-9]{0,3})(\.(0|[1-9][0-9]{0,3})){2}")


def label(entry: CatalogEntry) -> str:
    """What a person types to mean this entry."""
    if isinstance(entry, ProtocolEntry):
        return entry.spec.version
    return f"{entry.spec.name}/{entry.spec.revision}"


def seal_state(entry: CatalogEntry) -> Literal["draft", "frozen", "changed"]:
    frozen = frozen_hash(entry)
    return "draft" if frozen is None else "frozen" if frozen == entry.sha256 else "changed"


def freeze_command(drafts: Sequence[CatalogEntry]) -> str:
    is_open = any(isinstance(entry, ProtocolEntry) and entry.spec.is_open for entry in drafts)
    return f"bench protocol freeze {' '.join(map(label, drafts))}" + " --server URL" * is_open


def all_entries(catalog: Catalog) -> list[CatalogEntry]:
    revisions = [
        (name, number) for name in catalog.all_provider_names() for number in catalog.revisions(name)
    ]
    return [*map(catalog.protocol, catalog.all_versions()), *(catalog.provider(*each) for each in revisions)]


def line_advice(catalog: Catalog, category: str) -> str | None:
    """One sentence, if the category's default has no drills and another frozen version has."""
    entries = list(map(catalog.protocol, catalog.versions(category)))
    drilled = [each.spec.version for each in entries if each.spec.drills and frozen_hash(each)]
    if not drilled or (default := catalog.default_protocol(category).spec).drills:
        return None
    return (
        f"Use {default.version}, the default, to learn whether an agent can do the job once, "
        f"and {drilled[-1]} to learn whether its program is also safe to run unattended."
    )


def find_entry(catalog: Catalog, typed: str) -> CatalogEntry:
    """`2.0.0` and `sms/1.0.0` are protocols, `resend/1` is a provider's revision, and `resend` its newest."""
    versions = catalog.all_versions()
    if _tidy(typed) in versions or ("/" in typed and _tidy(typed) in map(job_of, versions)):
        return catalog.protocol(_tidy(typed))
    name, _, revision = _tidy(typed).partition("/")
    if name not in catalog.all_provider_names() or "/" in revision:
        known = [*versions, *catalog.all_provider_names()]
        raise BenchError(unknown("protocol or provider", typed, known))
    revisions = [str(number) for number in catalog.revisions(name)]
    if revision and revision not in revisions:
        raise BenchError(unknown(f"revision of {name}", revision, revisions))
    return catalog.provider(name, int(revision) if revision else None)


def start_draft(catalog: Catalog, typed: str, source: str | None, today: date) -> CatalogEntry:
    """Starts a protocol version, or a provider's next revision, as a copy of `source`.

    By default that is the newest, leaving out any protocol of a later major version than the new one.
    An open job's first version starts from an example.
    """
    name = _tidy(typed)
    if name in catalog.all_provider_names():
        return _start_revision(catalog, name, find_entry(catalog, source or name))
    category, path = category_of(name), catalog.protocol_path(name)
    is_open = name.count("/") > 1
    if not _VERSION.fullmatch(name.rpartition("/")[2]) or len(name) > 80:
        raise BenchError(
            f"{typed[:100]!r} is neither a version, such as sms/1.1.0 or CATEGORY/JOB/1.0.0, nor a provider. "
            "To add a provider, see docs/add-a-provider.md."
        )
    if is_open and (not _JOB.fullmatch(name) or category == EMAIL or "/providers/" in name):
        raise BenchError(
            f"{typed!r} cannot name an open job. Write CATEGORY/JOB/1.0.0, with up to 40 letters, digits and "
            "hyphens for each name. The category `email` and the job `providers` are taken."
        )
    if not is_open and category not in catalog.categories():
        start = f"For an open job in a new category, write {category}/JOB/1.0.0."
        raise BenchError(f"{unknown('category', category, catalog.categories())} {start}")
    if path.parent.exists():
        raise BenchError(f"{path.parent} exists already. Choose another version.")
    if is_open and not source and job_of(name) not in map(job_of, catalog.versions(category)):
        files = job_files(catalog, name, today)
    else:
        files = _copy(
            catalog.protocol(_tidy(source)) if source else _predecessor(catalog, name), name, path, today
        )
    for file, text in files.items():
        write_whole(file, text.encode())
    return catalog.protocol(name)


def _copy(base: ProtocolEntry, version: str, path: Path, today: date) -> dict[Path, str]:
    old, category = base.spec.version, category_of(version)
    if base.spec.category_name != category or old.count("/") != version.count("/"):
        kind = "an open job" if version.count("/") > 1 else "a guarded protocol"
        raise BenchError(f"--from must be a version of {category}, and {kind}. See `bench protocol list`.")
    supersedes = old if job_of(old) == job_of(version) else None
    if supersedes and version_numbers(version) < version_numbers(old):
        raise BenchError(f"{version} is below {old}. Choose a higher version, or pass --from.")
    changed = {"version": version, "published": today, "supersedes": supersedes, "changes": ()}
    spec = to_record(Protocol, base.spec.model_dump(exclude={"format"}) | changed, version)
    states = {state_path(path, name): read_text(state_path(base.path, name)) for name in base.spec.states}
    return states | {path.with_name("prompt.md"): base.prompt, path: dump_record(spec).decode()}


def _predecessor(catalog: Catalog, version: str) -> ProtocolEntry:
    """The job's default, unless a newer frozen version is of no later major version than this one."""
    job, major = job_of(version), version_numbers(version)[0]
    earlier = [
        catalog.protocol(each)
        for each in catalog.versions(category_of(version))
        if job_of(each) == job and version_numbers(each)[0] <= major
    ]
    candidates = [catalog.default_protocol(job or EMAIL), *filter(frozen_hash, earlier)]
    return max(candidates, key=lambda entry: version_numbers(entry.spec.version))


def freeze(
    catalog: Catalog, entries: Sequence[CatalogEntry], try_out: Callable[[ProtocolEntry], None] | None = None
) -> list[CatalogEntry]:
    """Freezes all or none, and returns those that were drafts. `try_out` raises for an unsound open job."""
    for entry in entries:
        if seal_state(entry) == "changed":
            raise BenchError(
                f"{label(entry)} changed after it was frozen, and cannot be frozen again. "
                "Restore it from git, and make a new version with `bench protocol new`."
            )
    drafts = list({label(entry): entry for entry in entries if seal_state(entry) == "draft"}.values())
    protocols = [entry for entry in drafts if isinstance(entry, ProtocolEntry)]
    used = [
        catalog.provider(name)
        for each in protocols
        for name in catalog.provider_names(each.spec.category_name)
    ]
    for provider in (each for each in (*drafts, *used) if isinstance(each, ProviderEntry)):
        if provider.spec.undecided:
            raise BenchError(
                f"{provider.path} has points that a person must decide first. Settle each, and delete it "
                "from `undecided`:" + "".join(f"\n  - {point}" for point in provider.spec.undecided)
            )
    for entry in protocols:
        check_prompt(catalog, entry)
    for entry in (each for each in protocols if each.spec.is_open):
        if not try_out:
            raise BenchError(
                f"{label(entry)} is an open job, which is tried before it is frozen. Add --server URL."
            )
        try_out(entry)
    for entry in drafts:
        write_whole(entry.seal, f"{entry.sha256}\n".encode())
    return drafts


def check_prompt(catalog: Catalog, entry: ProtocolEntry) -> None:
    """Raises BenchError for a slip in the prompt, which could not be corrected once it is frozen."""
    spec, path = entry.spec, entry.path.with_name("prompt.md")
    inputs = [RUN_ID_VARIABLE, *(each.variable for each in spec.category.inputs.values())]
    given = inputs if spec.rules.gives_account else []
    providers = [
        catalog.provider(name).spec for name in spec.states or catalog.provider_names(spec.category_name)
    ]
    if not providers:
        raise BenchError(
            f"{spec.category_name} has no provider, so {path} cannot be tried. "
            "Add one first, as docs/add-a-provider.md describes."
        )
    for provider in providers:
        words = set(re.findall(r"\w+", render_prompt(entry, provider, "RUN_ID", "reader@example.com")))
        known = {*given, provider.credential.variable, *(each.name for each in provider.variables)}
        known.update(spec.state_for(provider.name).variables if spec.is_open else ())
        if stale := sorted(word for word in words - known if re.fullmatch(r"BENCH_\w+", word)):
            raise BenchError(
                f"{path} names {', '.join(stale)}, which the agent is not given. Rewrite the prompt for "
                f"your job. The variables of {spec.version}: {', '.join(given) or 'none'}."
            )
        if not spec.is_open and (omitted := [name for name in given if name not in words]):
            raise BenchError(
                f"{path} never names {', '.join(omitted)}, which the agent is given. "
                "Say in the prompt what each is for."
            )
    if has_example_prompt_for_another_job(entry):
        raise BenchError(
            f'{path} is still the example\'s, but the steps are not. Rewrite its section "The job".'
        )


def difference(old: CatalogEntry, new: CatalogEntry) -> list[str]:
    """A unified diff of their content, whatever the files' indentation."""
    if type(old) is not type(new):
        raise BenchError("A protocol and a provider cannot be compared. Name two of one kind.")
    lines: list[str] = []
    before, after = _texts(old), _texts(new)
    for name in before | after:
        files = f"{label(old)} {name}", f"{label(new)} {name}"
        lines += difflib.unified_diff(
            before.get(name, "").splitlines(), after.get(name, "").splitlines(), *files, lineterm=""
        )
    return lines


def _start_revision(catalog: Catalog, name: str, base: CatalogEntry) -> ProviderEntry:
    newest = catalog.provider(name)
    if not isinstance(base, ProviderEntry) or base.spec.name != name:
        raise BenchError(f"--from must be a revision of {name}, such as {label(newest)}.")
    if seal_state(newest) == "draft":
        raise BenchError(f"{newest.path} is still a draft. Edit it, or freeze it first.")
    number = newest.spec.revision + 1
    # Edited as text, so that the copy keeps the layout that somebody gave the file.
    text = re.sub(r'("revision"\s*:\s*)[0-9]+', rf"\g<1>{number}", read_text(base.path), count=1)
    write_whole(newest.path.with_name(f"{number}.json"), text.encode())
    return catalog.provider(name, number)


def _texts(entry: CatalogEntry) -> dict[str, str]:
    def indented(path: Path) -> str:
        return json.dumps(parse_document(read_text(path), path), indent=2, ensure_ascii=False)

    if isinstance(entry, ProviderEntry):
        return {"provider": indented(entry.path)}
    states = {f"state/{name}.json": indented(state_path(entry.path, name)) for name in entry.spec.states}
    return {"protocol.json": indented(entry.path), "prompt.md": entry.prompt, **states}


def _tidy(typed: str) -> str:
    return re.sub(rf"(^|(?<=/))v(?=[0-9]+\.)|^{EMAIL}/(?!.*/)", "", typed.strip().lower())
