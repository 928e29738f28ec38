"""A program written against the first release keeps working. Never edit or regenerate the pinned files."""

import importlib
import json
import shutil

import pytest

from bench.archive.bundles import read_bundle
from bench.archive.repository import Repository
from bench.judge import judge
from bench.model.errors import BenchError
from tests.rehearsing import invoke_json
from tests.release import surface
from tests.support import new_repository

PINNED = surface.pinned("interface")


def test_frozen_protocols_and_providers_keep_their_hashes(tmp_path):
    catalog = new_repository(tmp_path / "benchmark").catalog
    assert {version: catalog.protocol(version).sha256 for version in PINNED["protocols"]} == PINNED[
        "protocols"
    ]
    assert {name: catalog.provider(name, 1).sha256 for name in PINNED["providers"]} == PINNED["providers"]


def test_each_command_accepts_what_it_did_and_requires_no_more():
    today = surface.flags()
    for command, released in PINNED["flags"].items():
        assert set(released["accepts"]) <= set(today[command]["accepts"]), command
        assert set(today[command]["requires"]) <= set(released["requires"]), command


def test_json_keeps_each_field_and_its_type(tmp_path):
    today = surface.documents(tmp_path)
    lost = {name: set(fields) - surface.fields(today[name]) for name, fields in PINNED["json"].items()}
    assert {name: fields for name, fields in lost.items() if fields} == {}


def test_csv_columns_are_only_appended(tmp_path):
    today = surface.columns(tmp_path)
    for table, released in PINNED["columns"].items():
        assert today[table][: len(released)] == released


def test_the_site_keeps_its_addresses(tmp_path):
    assert set(PINNED["addresses"]) - set(surface.addresses(tmp_path)) == set()


@pytest.mark.parametrize("name", PINNED["records"])
def test_a_public_record_imports_from_where_it_did_with_its_attributes(name):
    module, _, record = name.rpartition(".")
    kind = getattr(importlib.import_module(module), record)
    assert set(PINNED["records"][name]) <= set(surface.attributes(kind))


def test_public_functions_keep_their_parameters():
    today = surface.parameters()
    for name, released in PINNED["parameters"].items():
        assert today[name][: len(released)] == released


def test_the_public_names_derive_a_stored_verdict_again(tmp_path):
    repository = Repository.find(surface.SAMPLE / "data" / "runs")
    assert surface.PASSED in repository.run_ids()
    bundle = read_bundle(repository.runs / surface.PASSED)
    protocol = repository.catalog.protocol(bundle.attempt.protocol.version)
    provider = repository.catalog.provider(bundle.attempt.provider.name, bundle.attempt.provider.revision)
    assert (protocol.ref, provider.ref) == (bundle.attempt.protocol, bundle.attempt.provider)
    assert judge(protocol.spec, provider.spec, bundle.contents.evidence) == bundle.contents.verdict
    for fails in (Repository.find, read_bundle):
        with pytest.raises(BenchError):
            fails(tmp_path)


def test_a_run_that_was_killed_under_the_release_resumes(tmp_path):
    repo = new_repository(tmp_path / "benchmark")
    private = shutil.copytree(surface.HERE / "unfinished", repo.root / ".bench")
    [batch] = (private / "batches").iterdir()
    begun, waiting = [order["run_id"] for order in json.loads(batch.read_text())["orders"]]

    attempts = invoke_json(repo, "run", "--resume")["attempts"]

    assert [attempt["run_id"] for attempt in attempts] == [begun, waiting]
    recovered, fresh = (read_bundle(repo.runs / run_id).contents for run_id in (begun, waiting))
    assert recovered.verdict.cause == "interrupted"
    assert recovered.stdout == "Sending.\nSent to recipient@redacted.invalid 200\n"
    assert [each.evidence.gateway.sends_forwarded for each in (recovered, fresh)] == [1, 1]
    assert invoke_json(repo, "verify")["ok"]
    assert not batch.exists()
    assert not (private / "journal" / begun).exists()
