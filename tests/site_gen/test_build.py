import gzip
import hashlib
import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import pytest
from jsonschema import Draft202012Validator

from bench.archive.bundles import read_manifest
from bench.model.errors import BenchError
from site_gen import folder
from site_gen.build import build_site
from tests.rehearsing import invoke
from tests.site_gen.reading import Page, broken_links, data_pages, fingerprint, pages_of
from tests.site_gen.showcase import HOSTILE_AS_SHOWN, HOSTILE_ID, MARK, PURGED_ID
from tests.support import PROJECT, command
from tests.synthetic import add_attempt

MKDOCS = [sys.executable, "-m", "mkdocs"]


def test_no_link_or_anchor_is_broken(site):
    assert broken_links(site) == []


@pytest.mark.slow
def test_strict_mkdocs_builds_the_same_bytes_on_another_day(full_repo, site, tmp_path):
    root = shutil.copytree(full_repo.root, tmp_path / "elsewhere")
    shutil.copytree(PROJECT / "docs", root / "docs")
    shutil.copy(PROJECT / "mkdocs.yml", root)
    elsewhere = {"SOURCE_DATE_EPOCH": "86400", "TZ": "Pacific/Auckland", "PYTHONHASHSEED": "1"}
    done = subprocess.run([*MKDOCS, "build", "--strict"], cwd=root, env=elsewhere, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert fingerprint(root / "site") == fingerprint(site)


def test_foreign_text_stays_text(site):
    for path, page in pages_of(site).items():
        assert not [found for _, found in page.elements if "onerror" in found or MARK in str(found)], path
        assert not set(page.source) & {"\x1b", "\u202e"}, path
        assert MARK not in page.source.partition("</head>")[0], path
    for place in (f"attempts/{HOSTILE_ID}", "providers/resend", "studies/autumn", "controls"):
        assert HOSTILE_AS_SHOWN in Page(site / place / "index.html").text
    assert MARK not in (site / "search" / "search_index.json").read_text()
    assert {path.suffix for path in (site / "attempts" / HOSTILE_ID).iterdir() if path.stem != "index"} <= {
        ".json",
        ".txt",
        ".gz",
    }


def test_a_regraded_attempt_shows_both_verdicts_and_a_purged_one_its_reason(site):
    page = Page(site / "attempts" / HOSTILE_ID / "index.html")
    assert "As first published Passed" in page.text
    assert "As regraded Failed" in page.text
    dispute = f"https://github.com/owner/agent-bench/issues/new?title=Dispute+{HOSTILE_ID}"
    assert any(link.startswith(dispute) for link in page.links)
    purged = site / "attempts" / PURGED_ID
    assert "It held private data." in Page(purged / "index.html").text
    assert sorted(path.name for path in purged.iterdir()) == ["index.html", "manifest.json"]


def test_the_published_schemas_accept_the_stored_records_and_no_other(full_repo, site):
    def schema(name):
        return Draft202012Validator(json.loads((site / "data" / "schemas" / f"{name}.json").read_text()))

    patterns = {
        name: f"runs/*/{name}.json" for name in ("manifest", "attempt", "verdict", "gateway", "drills")
    }
    patterns |= {"study": "studies/*", "note": "reviews/*/*"}
    stored = {name: [*full_repo.root.glob(f"data/{glob}")][:20] for name, glob in patterns.items()}
    for name, paths in (stored | {"results": [site / "data/results.json"]}).items():
        assert paths, name
        validator = schema(name)
        for path in paths:
            validator.validate(json.loads(path.read_text()))
        assert not validator.is_valid(
            json.loads(stored["note" if name == "study" else "study"][0].read_text())
        )


def test_downloads_match_their_hashes_and_the_page_holds_previews(repo):
    bundle = add_attempt(repo, trace_bytes=200_000)
    served = data_pages(repo).folder / "attempts" / bundle.run_id
    hashes = {
        hashlib.sha256(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes()).hexdigest()
        for p in served.iterdir()
    }
    page = Page(served / "index.html")
    for entry in read_manifest(bundle.path)[0].files:
        assert entry.sha256 in page.text
        assert (entry.sha256 in hashes) == (entry.path != "trace.json")
    assert len(page.source) < 100_000
    assert "characters cut" in page.text


def test_the_demo_marks_every_page(small, site):
    add_attempt(small, rehearsal=True)
    build_site(small, small.root / "demo", demo=True)
    for built, marked in ((small.root / "demo", True), (site, False)):
        assert {'class="simulated"' in page.source for page in pages_of(built).values()} == {marked}


@pytest.mark.slow
def test_a_broken_bundle_stops_the_build_and_leaves_the_site(small):
    bundle = add_attempt(small)
    build_site(small, small.root / "site")
    before = fingerprint(small.root / "site")
    (bundle.path / "stdout.txt").write_text("edited")
    assert bundle.run_id in invoke(small, "site", "build", status=1).stderr
    done = subprocess.run([*MKDOCS, "build"], cwd=small.root, capture_output=True, text=True)
    assert (done.returncode, bundle.run_id in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert fingerprint(small.root / "site") == before
    assert not list(small.root.glob(".site*"))


def test_only_an_earlier_site_is_replaced_and_a_build_warns_near_the_limit(small, tmp_path, monkeypatch):
    out = tmp_path / "out"
    out.mkdir()
    (out / "index.html").write_text("somebody's work")
    with pytest.raises(BenchError, match="left alone"):
        build_site(small, out)
    assert (out / "index.html").read_text() == "somebody's work"

    (out / "index.html").unlink()
    assert build_site(small, out) == []
    (out / "stale.html").touch()
    (out / ".git").mkdir()
    monkeypatch.setattr(folder, "WARN_FROM", 1000)
    (warning,) = build_site(small, out)
    assert "GitHub Pages allows" in warning
    assert ((out / "stale.html").exists(), (out / ".git").exists()) == (False, True)


@pytest.mark.parametrize(
    "text", ["nav: [", "site_name: x\nplugins: [search]\n", "site_name: x\ntheme: none\n"]
)
def test_a_broken_mkdocs_file_is_explained(small, text):
    (small.root / "mkdocs.yml").write_text(text)
    with pytest.raises(BenchError, match=r"mkdocs\.yml"):
        build_site(small, small.root / "site")


@pytest.mark.slow
def test_the_preview_follows_the_data(small):
    add_attempt(small)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def await_page(run_id):
        for _ in range(600):
            try:
                return opener.open(f"http://127.0.0.1:{port}/attempts/{run_id}/").read().decode()
            except OSError:
                assert server.poll() is None
                time.sleep(0.1)
        return ""

    with subprocess.Popen(
        command(small, "site", "serve", "--port", port), stderr=subprocess.DEVNULL
    ) as server:
        try:
            assert "Passed" in await_page(small.run_ids()[0])
            assert "Blocked" in await_page(add_attempt(small, story="blocked").run_id)
        finally:
            server.terminate()


@pytest.mark.parametrize("source", ["data", "protocols", "docs"])
def test_no_site_is_built_among_its_sources(small, source):
    with pytest.raises(BenchError, match=f"inside {source}/"):
        build_site(small, small.root / source / "out")
    assert not (small.root / source / "out").exists()


def test_a_killed_builds_folder_is_cleaned_and_a_running_one_is_left(repo, tmp_path):
    out = tmp_path / "elsewhere" / "public"
    start = f"""import os, pathlib, bench.archive.repository as archive, site_gen.folder
site_gen.folder.SiteFolder(archive.Repository(pathlib.Path("{repo.root}")), pathlib.Path("{out}"))
os._exit(9)"""
    subprocess.run([sys.executable, "-c", start], cwd=PROJECT)
    [killed] = out.parent.iterdir()
    (killed / "previous" / ".git").mkdir(parents=True)
    released = repo.root / ".site.abcd1234"
    (released / "new").mkdir(parents=True)
    (repo.root / ".site.my-notes").mkdir()
    (repo.root / ".site.my-notes" / "notes.txt").touch()
    running = folder.SiteFolder(repo, repo.root / "site")

    removed = folder.remove_abandoned(repo)

    assert removed == [f"the unfinished site {path}" for path in (released, killed)]
    assert (out / ".git").is_dir() and running.draft.is_dir() and (repo.root / ".site.my-notes").is_dir()
    running.discard()
    assert folder.remove_abandoned(repo) == []
    assert list(repo.private("sites").iterdir()) == []
