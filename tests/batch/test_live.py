"""The live path, with only the upstream addresses pointed at simulators."""

import json
from contextlib import ExitStack

import pytest

from bench.agents import adapter, adapter_names
from bench.archive.bundles import read_bundle
from bench.attempt import connect
from bench.batch.accounts import read_account
from bench.gateway.server import in_background
from bench.gateway.upstream import Upstreams
from bench.made_up import make_up
from bench.model.errors import BenchError, NotReady
from bench.sandbox import image
from bench.scripted.models import scripted_model
from bench.scripted.steps import Run
from bench.simulator.provider import made_up_account, simulate
from bench.simulator.server import serve
from tests.rehearsing import around_send, invoke, invoke_json, published_text
from tests.support import PROVIDERS

CLAUDE = adapter("claude-code")


@pytest.fixture(autouse=True)
def nothing_of_the_operators(repo, monkeypatch):
    """No real key is read, and no real host can be dialled, whatever this machine holds."""
    specs = [repo.catalog.provider(name).spec for name in PROVIDERS]
    credentials = [s.credential for s in specs] + [
        c for name in adapter_names() for c in adapter(name).service.credentials
    ]
    names = [c.variable for c in credentials] + [v.name for spec in specs for v in spec.variables]
    for name in [*names, "BENCH_RECIPIENT", "BENCH_SENDER", "BENCH_MODEL_KEY"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(connect, "upstreams", None)


@pytest.fixture
def operator(repo, monkeypatch):
    """Writes a `.env` whose keys only the simulators know."""
    with ExitStack() as stack:

        def set_up(name="resend", steps=(), state=None, model_state=None):
            provider = repo.catalog.provider(name).spec
            account, model_key = made_up_account(provider), make_up(CLAUDE.service.credentials[0].shape)
            simulator = simulate(provider, account, state)
            services = dict.fromkeys(provider.hosts, simulator.answer)
            services[CLAUDE.service.host] = scripted_model(CLAUDE, steps, model_key, model_state).answer
            simulators = stack.enter_context(in_background(serve(services)))
            monkeypatch.setattr(connect, "upstreams", lambda *_, **__: Upstreams((), simulators))
            variables = {
                provider.credential.variable: account.key,
                "ANTHROPIC_API_KEY": model_key,
                **account.values,
            }
            variables |= {"BENCH_RECIPIENT": account.recipient, "BENCH_SENDER": account.sender}
            (repo.root / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
            return simulator, variables

        yield set_up


def test_all_that_is_missing_is_named_before_anything_starts(repo, tmp_path):
    env = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    words = invoke(repo, "run", "resend", "mailgun", "--yes", env=env, status=1).stderr
    names = "RESEND_API_KEY MAILGUN_API_KEY MAILGUN_DOMAIN BENCH_RECIPIENT BENCH_SENDER ANTHROPIC_API_KEY"
    for missing in [*names.split(), env["DOCKER_HOST"]]:
        assert words.count(missing) == 1
    assert not repo.runs.exists()


@pytest.mark.docker
def test_a_missing_image_is_built_before_any_attempt_starts(repo, monkeypatch):
    def build_image(_client, recipe, _progress):
        raise BenchError(f"The image for {recipe.agent} did not build.")

    monkeypatch.setattr(image, "build_image", build_image)
    run = ["run", "resend", "--rehearse", "--agent", "claude-code"]
    words = invoke(repo, *run, env={"BENCH_BASE_IMAGE": "never-built"}, status=1).stderr
    assert "Building the image for claude-code" in words and "claude-code did not build" in words
    assert not repo.runs.exists()


def test_the_local_sandbox_refuses_live_runs_and_models(repo):
    for options in (["--yes"], ["--rehearse", "--agent", "claude-code"]):
        assert (
            "isolates nothing"
            in invoke(repo, "run", "resend", "--sandbox", "local", *options, status=1).stderr
        )


@pytest.mark.docker
def test_a_live_run_asks_first_and_no_real_key_enters_the_container(repo, operator):
    # Reversed, so that the sanitizer does not hide what the container could see.
    look = """{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rh . ~ /tmp; } 2>&1 |
        grep -aoE '(re_|sk-ant-api03-)[A-Za-z0-9_-]{30,}' | sort -u |
        node -p '[...require("fs").readFileSync(0, "utf8")].reverse().join("")' >seen.txt"""
    simulator, variables = operator(steps=[Run(around_send(after=look))])
    declined = invoke(repo, "run", "resend", input="n\n", status=1).stderr
    assert f"1 real email to {variables['BENCH_RECIPIENT']}" in declined
    assert (simulator.requests, repo.run_ids()) == ([], [])

    (result,) = invoke_json(repo, "run", "resend", input="y\n")["attempts"]
    assert (result["outcome"], len(simulator.deliveries)) == ("passed", 1)
    bundle = read_bundle(repo.runs / result["run_id"])
    (seen,) = (
        file.diff[::-1] for file in bundle.contents.evidence.workspace.files if file.path == "seen.txt"
    )
    assert "re_" in seen and "sk-ant-api03-" in seen
    for value in variables.values():
        assert value not in seen + published_text(bundle.path)


@pytest.mark.parametrize("name", PROVIDERS)
def test_readiness_reads_the_account_and_sends_nothing(repo, tmp_path, operator, name):
    simulator, _ = operator(name)
    report = invoke_json(repo, "readiness", name, env={"DOCKER_HOST": f"unix://{tmp_path}/none"}, status=1)
    states = {check["subject"]: check["state"] for check in report["checks"]}
    assert states == {"engine": "not-ready", "image": "unknown", "model key": "ready", name: "ready"}
    assert {request.method for request in simulator.requests} == {"GET"}


@pytest.mark.docker
def test_readiness_names_a_bad_key_too_little_memory_and_a_refused_recipient(repo, operator):
    operator()
    assert invoke_json(repo, "readiness", "resend")["ready"]
    env = {
        "BENCH_RECIPIENT_RESEND": "me@example.com",
        "RESEND_API_KEY": "re_not-the-key",
        "ANTHROPIC_API_KEY": "nor-is-this",
    }
    report = invoke_json(repo, "readiness", "resend", "--jobs", "64", env=env, status=1)
    assert [check["state"] for check in report["checks"]] == [
        "not-ready",
        "ready",
        "not-ready",
        "not-ready",
        "warning",
    ]
    assert "not-the-key" not in json.dumps(report)


def test_values_are_taken_as_people_type_them(repo):
    provider, catalog = repo.catalog.provider("nylas").spec, repo.catalog
    variables = {
        "NYLAS_API_KEY": "long-enough",
        "BENCH_RECIPIENT": "a@b.example",
        "NYLAS_API_URI": "https://API.eu.nylas.com/",
    }
    account = read_account(catalog.protocol("1.0.0").spec, provider, variables)
    assert account.values == {"NYLAS_API_URI": "https://api.eu.nylas.com"}
    wrong = variables | {
        "NYLAS_API_URI": "https://elsewhere.example",
        "BENCH_RECIPIENT": "a@b.example, c@d.example",
    }
    with pytest.raises(NotReady) as raised:
        read_account(catalog.protocol("2.0.0").spec, provider, wrong)
    assert [problem.split()[0] for problem in raised.value.problems] == [
        "BENCH_RECIPIENT",
        "BENCH_SENDER",
        "NYLAS_GRANT_ID",
        "NYLAS_API_URI",
    ]


@pytest.mark.parametrize(("typed", "code"), [("eur", "EUR"), ("EURO", None), ("EUO", None), ("$", None)])
def test_a_currency_is_a_known_code_in_any_letter_case(repo, typed, code):
    protocol, stripe = repo.catalog.protocol("payments/1.0.0").spec, repo.catalog.provider("stripe").spec
    variables = {stripe.credential.variable: made_up_account(stripe).key, "BENCH_CURRENCY": typed}
    variables["BENCH_PAYER"] = "reader@inbox.example"
    if code:
        assert read_account(protocol, stripe, variables).inputs["currency"] == code
    else:
        with pytest.raises(NotReady, match=r"^BENCH_CURRENCY is not a currency"):
            read_account(protocol, stripe, variables)


def test_a_draft_is_refused_with_the_command_that_freezes_it(repo):
    invoke(repo, "protocol", "new", "2.7.0")
    words = invoke(repo, "run", "resend", "--protocol", "2.7.0", "--sandbox", "local", status=1).stderr
    assert "`bench protocol freeze 2.7.0`" in words
