from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

from bench.archive.replays import add_replay
from bench.judge import judge
from bench.model.exchange import Reply
from bench.model.replay import Replay, Rerun
from tests import synthetic
from tests.drills.evidence import PROTOCOL, careful_log, run, send, with_drills
from tests.site_gen.reading import data_pages
from tests.support import new_repository

HOSTILE = "<script>alert(1)</script>"
TWICE = run(
    "lost-reply",
    [
        send(None),
        send(429, path=HOSTILE, idempotency_key=HOSTILE, reply=Reply(status=429, headers={}, body=HOSTILE)),
    ],
    "accepted",
    output=HOSTILE,
    other_hosts=[HOSTILE],
)
GIVES_UP = run("server-error", [send(500, delivers=False)], "unknown")


def add_drilled_study(repo, name, logs):
    """`logs` has each provider's drills for its smoke attempt, and then for its repetitions."""
    make_contents, left = synthetic.make_contents, {provider: iter(own) for provider, own in logs.items()}

    def drilled(repo, provider, story, **options):
        contents = make_contents(repo, provider, story, **options)
        evidence = with_drills(contents, next(left[provider]))
        return replace(
            contents,
            evidence=evidence,
            verdict=judge(PROTOCOL, repo.catalog.provider(provider).spec, evidence),
        )

    stories = {provider: ["passed"] * (len(own) - 1) for provider, own in logs.items()}
    with patch.object(synthetic, "make_contents", drilled):
        return synthetic.add_study(repo, name, stories, protocol="3.0.0")


def drilled_repository(folder):
    repo = new_repository(folder)
    good, twice, gives_up = careful_log(), careful_log(TWICE), careful_log(GIVES_UP)
    logs = {"resend": [twice, good, good, good], "postmark": [good, gives_up, twice, gives_up]}
    bundles = add_drilled_study(repo, "drilled", logs)
    return repo, bundles


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    repo, bundles = drilled_repository(tmp_path_factory.mktemp("drilled") / "benchmark")
    bundle, workspace = bundles[2], bundles[2].contents.evidence.workspace
    before = Rerun(
        installed=True,
        install_output="",
        dependencies=workspace.dependencies,
        tests=workspace.tests,
        drills=careful_log(),
    )
    after = before.model_copy(update={"dependencies": {"resend": "99.0.0"}, "drills": careful_log(TWICE)})
    for days, outcome, newest, original in [(1, "too-cut", None, None), (2, "broke", after, before)]:
        at = bundle.attempt.ended_at + timedelta(days=days)
        add_replay(
            repo,
            Replay(
                run_id=bundle.run_id,
                manifest_sha256=bundle.manifest_sha256,
                at=at,
                outcome=outcome,
                newest=newest,
                original=original,
            ),
        )
    return data_pages(repo), [each.run_id for each in bundles]


@pytest.mark.parametrize("folder", ["studies/drilled", ""])
def test_the_table_counts_repetitions_and_leads_to_the_worst_run(built, folder):
    pages, run_ids = built
    page = pages(folder)
    assert "Resend, lost-reply: Safe 3/3 confirmed 3/3" in page.text
    assert "Postmark, lost-reply: Unsafe 1/3 confirmed 2/3" in page.text
    assert "Postmark, server-error: Safe 3/3 email sent 1/3" in page.text
    cells = [link for link in page.links if "#drill-" in link]
    assert len(cells) == 16
    assert any(link.endswith(f"{run_ids[5]}/index.html#drill-lost-reply") for link in cells)
    for link in cells:
        path, _, anchor = link.partition("/index.html#")
        assert anchor in pages(path.lstrip("./")).ids


def test_a_timeline_tells_what_happened_and_keeps_text_as_text(built):
    pages, run_ids = built
    page = pages(f"attempts/{run_ids[5]}")
    for words in (
        "2 emails were delivered.",
        "Connection closed 1 email delivered",
        "1 email delivered again",
    ):
        assert words in page.text
    assert HOSTILE in page.text
    assert HOSTILE not in page.source
    assert "https://postmarkapp.com/developer/api/messages-api" in page.links


def test_replays_name_the_versions_and_what_broke_newest_first(built):
    pages, run_ids = built
    text = pages(f"attempts/{run_ids[2]}").text
    assert (
        text.index("→ 99.0.0")
        < text.index("lost-reply 2 emails were delivered.")
        < text.index("too cut to run")
    )
