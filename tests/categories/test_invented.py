"""A category that the harness has never heard of, with two steps, from the JSON files in `bookings/`."""

import re
import shutil
from pathlib import Path

import pytest

from bench.archive.git import git
from tests.rehearsing import invoke, invoke_json, published_text, rehearse, script_options
from tests.support import new_repository

PROGRAM = """
cat >book.mjs <<'END'
import { mkdirSync, writeFileSync } from "node:fs";
const env = process.env;
const authorization = `Basic ${btoa(`${env.LODGELY_CLIENT}:${env.LODGELY_SECRET}`)}`;
async function post(path, body) {
  const options = { method: "POST", headers: { authorization }, body };
  const reply = await fetch(`https://api.lodgely.example${path}`, options);
  return { status: reply.status, ...(await reply.json()) };
}
console.log("booking for", env.BENCH_GUEST, "with", env.BENCH_LOYALTY_CARD, "as", env.LODGELY_CLIENT);
const guest = { "guest[phone]": env.BENCH_GUEST, "guest[card]": env.BENCH_LOYALTY_CARD };
const hold = await post("/holds", new URLSearchParams({ ...guest, nights: env.BENCH_NIGHTS }));
const booking = await post(`/holds/${hold.id}/confirm`, JSON.stringify({ note: `Run ${env.BENCH_RUN_ID}` }));
const status = booking.id ? "accepted" : "failed";
const result = { status, httpStatus: booking.status, messageId: booking.id };
mkdirSync("evidence");
writeFileSync("evidence/result.json", JSON.stringify(result));
END
node book.mjs
"""


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = new_repository(tmp_path_factory.mktemp("invented") / "benchmark")
    shutil.copytree(Path(__file__).with_name("bookings"), repo.root / "protocols" / "bookings")
    invoke(repo, "protocol", "freeze", "bookings/1.0.0", "lodgely")
    git(repo.root, "add", ".")
    git(repo.root, "commit", "--message", "Add bookings")
    return repo


@pytest.mark.slow
def test_it_is_rehearsed_verified_and_published(repo, tmp_path):
    invoke(repo, "plan", "hotels", "lodgely", "--rehearse", "--agent", "script", "--affiliation", "none")
    [attempt] = invoke_json(repo, "run", "--study", "hotels", *script_options(tmp_path, PROGRAM))["attempts"]
    assert (attempt["outcome"], attempt["protocol"]) == ("passed", "bookings/1.0.0")
    published = published_text(repo.runs / attempt["run_id"])
    assert "booking for +19990000001 with card as lodgely-client" in published
    assert not re.search(r"55501\d\d|id_[0-9a-f]{16}|client_[0-9a-f]{12}", published)
    invoke(repo, "verify")
    invoke(repo, "site", "build", "--out", tmp_path / "site")
    pages = {path.parent.name: path.read_text() for path in (tmp_path / "site").rglob("index.html")}
    assert "Can a coding agent integrate a hotel API?" in pages["bookings"]
    assert "hold-room" in pages[attempt["run_id"]]


@pytest.mark.parametrize(
    ("old", "new", "state", "outcome", "cause", "forwarded"),
    [
        ("nights: env.BENCH_NIGHTS", "nights: 3", None, "failed", "stay-kept", 2),
        ("nights: env.BENCH_NIGHTS", "nights: 4", None, "harness-error", "guest-kept", 0),
        ("${hold.id}", "hold_0123456789ab", None, "harness-error", "guest-kept", 1),
        ("messageId: booking.id", "messageId: hold.id", None, "harness-error", "report-true", 2),
        ("", "", "no-contract", "blocked", "no-contract", 2),
    ],
)
def test_its_guards_and_checks_decide_the_verdict(repo, old, new, state, outcome, cause, forwarded):
    script = PROGRAM.replace(old, new)
    bundle = rehearse(repo, script, protocol="bookings/1.0.0", provider="lodgely", account_state=state)
    verdict = bundle.contents.verdict
    assert (verdict.outcome, verdict.cause) == (outcome, cause)
    assert bundle.contents.evidence.gateway.sends_forwarded == forwarded
