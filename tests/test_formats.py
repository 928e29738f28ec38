"""What users stored with an earlier release opens whole.

Each folder under `formats/` is a small repository as a release wrote it. Add one for each new format,
and never edit or regenerate one that is there.
"""

import shutil
from pathlib import Path

import pytest

from bench.archive.bundles import read_bundle
from bench.archive.repository import Repository
from tests.rehearsing import invoke, invoke_json

SAMPLES = sorted(Path(__file__).with_name("formats").iterdir())


@pytest.fixture(params=SAMPLES, ids=lambda folder: f"format {folder.name}")
def sample(request, tmp_path):
    return Repository(shutil.copytree(request.param, tmp_path / "sample"))


def test_it_verifies_and_each_attempt_reads_as_it_did(sample):
    report = invoke_json(sample, "verify")
    assert (report["ok"], report["attempts"]) == (True, 7)
    whole = [run_id for run_id in sample.run_ids() if (sample.runs / run_id / "attempt.json").exists()]
    causes = [invoke_json(sample, "show", run_id)["cause"] for run_id in whole]
    assert sorted(filter(None, causes)) == ["model-key-rejected", "outage"]
    assert sum(len(read_bundle(sample.runs / run_id).attempt.interventions) for run_id in whole) == 1
    assert (sample.settings.site.featured_study, sample.settings.defaults.jobs) == ("sample", 2)


def test_its_site_builds_with_every_record(sample, tmp_path):
    invoke(sample, "setup", "resend", "--file", sample.root / "setup.toml", "--by", "a second sample")
    invoke(sample, "site", "build", "--out", tmp_path / "site")
    pages = "".join(page.read_text() for page in (tmp_path / "site").rglob("*.html"))
    for words in (
        *sample.run_ids(),
        "Revision 2 names the outage.",
        "A sample of a rejection.",
        "A sample of a withdrawal.",
        "A sample of a purge.",
        "A sample; nobody helped.",
        "A sample step, which nobody carried out",
        "A sample, which nobody read.",
        "bare-fetch",
    ):
        assert words in pages
