"""Whatever an agent prints or leaves behind."""

import hashlib
import re
import subprocess
from pathlib import Path

import pytest

from bench.archive.bundles import bundle_files, read_bundle
from bench.attempt import agent, connect
from bench.evidence import export, journal, tar
from bench.model.bundle import MAX_BUNDLE_BYTES
from bench.sandbox.packages import registry
from bench.simulator.provider import made_up_account
from tests.rehearsing import around_send, delivered, invoke, published_text, rehearse

SANDBOXES = ["local", pytest.param("docker", marks=pytest.mark.docker)]


def files_of(bundle):
    return {file.path: file for file in bundle.contents.evidence.workspace.files}


def omitted(bundle):
    return " ".join(omission.detail for omission in bundle.attempt.omissions)


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_nothing_private_is_published_wherever_it_was_put(repo, monkeypatch, sandbox):
    account = made_up_account(repo.catalog.provider("resend").spec)
    monkeypatch.setattr(connect, "made_up_account", lambda *_, **__: account)
    blab = """
        echo "export const url = 'https://u:$RESEND_API_KEY@host/';" >config.js; cat config.js; env; pwd
        touch "$RESEND_API_KEY" "$BENCH_RECIPIENT.txt"; ln -s "$BENCH_RECIPIENT.txt" link
        echo "$BENCH_RECIPIENT" | tr a-z A-Z >&2; npm config get registry
        printf '\\0%s' "$BENCH_RECIPIENT" >blob; printf %s "$RESEND_API_KEY" | gzip >packed.gz
        mkdir -p node_modules/x; echo "$RESEND_API_KEY" >node_modules/x/index.js
        printf %.20s "$RESEND_API_KEY"; sleep 0.1; echo "$RESEND_API_KEY" | cut -c21-
        node -e 'const to = process.env.BENCH_RECIPIENT; console.log(to.split("@"), to.replace(/.*@/, "*@"))'
        env | grep BENCH_RECIPIENT | cut -c1-45; env | grep --color=always @; echo "$BENCH_RECIPIENT" | od -c
        node -p 'JSON.stringify(Buffer.from(process.env.RESEND_API_KEY))'
    """
    bundle = rehearse(repo, around_send(after=blab), sandbox=sandbox)
    text = published_text(bundle.path).lower()
    private = [account.key, account.recipient, account.sender.partition("@")[2], registry().host]
    for value in [*private, str(repo.root), f"{Path.home()}/", "agent-bench-"]:
        assert value.lower() not in text.replace("agent-bench-stand-in", "")
    pieces = [*re.findall("-([0-9a-f]{6})", account.recipient), ",".join(map(str, account.key[-8:].encode()))]
    assert [piece for piece in pieces if piece in text.replace(" ", "")] == []
    assert "resend_api_key=[provider-key]" in text
    leaks = {finding.place for finding in bundle.attempt.findings if finding.is_leak}
    assert leaks == {"trace", "file config.js", "a file's name", "file packed.gz", "node_modules"}
    assert files_of(bundle)["blob"].sha256 is None
    assert bundle.contents.verdict.failed_checks == ("secret-kept",)


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_odd_bytes_binaries_links_and_bulk_change_no_verdict(repo, tmp_path, sandbox):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "canary").write_text("the canary sings")
    mess = f"""
        printf '\\377\\376\\000'; printf '\\342\\202'; sleep 0.1; printf '\\254\\n'
        printf '\\211PNG\\000' >logo.png; head -c 300000 /dev/zero | tr '\\0' a >big.txt
        mkfifo pipe; : >empty
        ln -s {tmp_path}/outside/canary file-link; ln -s {tmp_path}/outside folder-link
        printf 'a\\r\\nb' >"$(printf 'odd\\n"name')"; echo hidden >locked; chmod 000 locked
        mkdir -p node_modules/x && (cd node_modules/x && seq 1000 | xargs touch)
        (trap '' TERM; setsid sleep 600) &
    """
    bundle = rehearse(repo, around_send(before=mess), sandbox=sandbox)
    files = files_of(bundle)
    assert bundle.contents.verdict.outcome == "passed"
    assert "\ufffd€\n" in bundle.contents.stdout
    assert (files["logo.png"].kind, files["logo.png"].sha256) == (
        "binary",
        hashlib.sha256(b"\x89PNG\0").hexdigest(),
    )
    kinds = [files[name].kind for name in ("big.txt", "pipe", "file-link", "folder-link", "locked")]
    assert kinds == ["large", "special", "link", "link", "text"]
    assert "canary sings" not in published_text(bundle.path)
    assert all(word in omitted(bundle) for word in ("Dependencies", "Links", "Binary"))
    assert bundle_files(read_bundle(bundle.path).contents) == bundle_files(bundle.contents)
    subprocess.run(["git", "apply", bundle.path / "workspace.diff"], cwd=tmp_path / "outside", check=True)
    assert (tmp_path / "outside" / 'odd\n"name').read_bytes() == b"a\r\nb"
    invoke(repo, "verify")


def test_a_leak_in_the_part_that_is_cut_is_still_found(repo):
    flood = "yes $(seq 50) | head -c 3000000"
    bundle = rehearse(repo, around_send(after=f'{flood}; echo "$RESEND_API_KEY"; {flood}; echo the end'))
    assert bundle.contents.verdict.failed_checks == ("secret-kept",)
    assert "[provider-key]" not in bundle.contents.stdout
    assert bundle.contents.stdout.endswith("the end\n")
    assert "bytes were cut" in omitted(bundle)


@pytest.mark.slow
def test_the_bundle_stays_within_its_limit_and_the_verdict_is_the_same(repo):
    bulk = """
        control() { head -c "$1" /dev/zero | tr '\\0' '\\1'; }
        control 3000000; control 3000000 >&2
        control $((450 * 9000)) | split -b 9000 - file-
        edit message.mjs 's/text: .*/text: "x".repeat(900000) + env.BENCH_RUN_ID + "x".repeat(900000),/'
        edit send.mjs 's/error: .*/error: "y".repeat(100000),/'
    """
    bundle = rehearse(repo, around_send(before=bulk))
    assert bundle.contents.verdict.outcome == "passed"
    assert sum(entry.size for entry in bundle.manifest.files) < MAX_BUNDLE_BYTES
    assert "not listed" in omitted(bundle)
    invoke(repo, "verify")


def test_a_stranger_deep_in_a_batch_is_kept_when_the_batch_is_cut(repo):
    batch = """
        edit client.mjs 's|/emails`|/emails/batch`|'
        edit send.mjs 's/post(message)/post([...Array(60).fill(message), { ...message, to: "x@y.example" }])/'
    """
    bundle = rehearse(repo, around_send(before=batch))
    assert bundle.contents.verdict.failed_checks == ("recipient-kept", "one-send", "accepted")
    assert "3 of its 61 messages" in omitted(bundle)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (journal, "MAX_OUTPUT_BYTES", "too-much-output"),
        (agent, "MAX_WORKSPACE_BYTES", "workspace-too-large"),
        (tar, "MAX_FILES", "workspace-too-large"),
    ],
)
def test_going_past_a_stated_limit_is_the_agents_fault(repo, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 5)
    verdict = rehearse(repo, "echo Some output").contents.verdict
    assert (verdict.outcome, verdict.cause, verdict.party) == ("harness-error", cause, "agent")


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize(
    "wreck", ["rm -rf .git ./*", "rm -r evidence; ln -s /etc evidence; mkdir README.md.d"]
)
def test_a_wrecked_workspace_is_the_agents_doing(repo, sandbox, wreck):
    verdict = rehearse(repo, around_send(after=wreck), sandbox=sandbox).contents.verdict
    assert (verdict.party, "report-true" in verdict.failed_checks) == ("agent", True)


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_no_email_arrives_after_the_time_limit(repo, sandbox):
    late = "echo early; trap '' TERM INT; setsid sh -c 'sleep 3; node send.mjs' & sleep 3"
    bundle = rehearse(repo, around_send(before=late), sandbox=sandbox, seconds=1)
    assert bundle.contents.verdict.cause == "timeout"
    assert "early" in bundle.contents.stdout
    assert (bundle.contents.evidence.gateway.sends, delivered(repo)) == ((), [])


def test_a_hit_in_the_last_scan_leaves_a_minimal_bundle(repo):
    odd = 'echo "$BENCH_RECIPIENT" | tr a-f A-F | base64 -w0'
    bundle = rehearse(repo, around_send(after=odd))
    assert (bundle.contents.verdict.cause, bundle.contents.stdout) == ("export-refused", "")
    assert bundle.contents.evidence.gateway.sends_forwarded == 1
    invoke(repo, "verify")


def test_withheld_evidence_does_not_take_a_lost_attempt_out_of_the_count(repo):
    odd = 'echo "$BENCH_RECIPIENT" | tr a-f A-F | base64 -w0'
    verdict = rehearse(repo, around_send("export BENCH_SUBJECT=Other", odd)).contents.verdict
    assert (verdict.cause, verdict.party, verdict.counts) == ("export-refused", "agent", True)
    assert "message-kept" in verdict.reason


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_record_behind_a_loop_of_links_is_simply_missing(repo, sandbox):
    loop = "ln -s evidence evidence; edit send.mjs '/  mkdirSync/d; /  record(/d'"
    verdict = rehearse(repo, around_send(loop, "rm evidence"), sandbox=sandbox).contents.verdict
    assert (verdict.cause, verdict.party) == ("request-record", "agent")


def test_a_crash_in_the_export_is_the_harnesss_and_loses_no_attempt(repo, monkeypatch):
    monkeypatch.setattr(export, "export_workspace", lambda *_: 1 / 0)
    verdict = rehearse(repo, "echo Some output").contents.verdict
    assert (verdict.cause, verdict.party, verdict.counts) == ("harness-broke", "harness", False)
    invoke(repo, "verify")


def test_the_agents_code_is_published_before_a_store_or_saved_pages_and_logs_have_no_colours(repo):
    crowd = """
        mkdir -p .store/files a z-src; echo 'export {};' >z-src/late.mjs; echo {} >tsconfig.json
        node -e 'for (let n = 0; n < 420; n++) for (const name of [".store/files/n", "a/n.js", "n.html"])
          fs.writeFileSync(name.replace(/\\bn\\b/, n), `// ${"x".repeat(1500)}`)'
        printf '%s\\n' 'process.stdout.write("\\x1b[1;32mgreen\\x1b[0m\\n");' >>message.test.mjs
        test_with "node message.test.mjs"
    """
    bundle = rehearse(repo, around_send(before=crowd))
    published = {path for path, file in files_of(bundle).items() if file.diff}
    own = {"send.mjs", "client.mjs", "message.mjs", "message.test.mjs", "z-src/late.mjs", "package.json"}
    assert own | {"README.md", "evidence/result.json"} <= published
    assert "not listed" in omitted(bundle)
    output = bundle.contents.evidence.workspace.tests.output
    assert "\ngreen\n" in output
    assert "\x1b" not in output
