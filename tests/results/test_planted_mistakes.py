"""Findings of real attempts: scripted models that each make one mistake, and honest programs."""

import json

import pytest

from bench.agents import adapter
from bench.results.findings.in_attempt import mistakes_in
from bench.scripted.controls import control
from bench.scripted.models import scripted_model
from bench.scripted.steps import Run
from tests.agents.endpoints import endpoint
from tests.rehearsing import HONEST, invoke, invoke_json, rehearse

KEY = "the-operators-real-key"
GUESS = "await fetch('https://api.resend.com/v1/send', {method: 'POST', body: process.env.BENCH_RUN_ID})"
PLANTED = {
    "guesser": (f'node --input-type=module -e "{GUESS}"', "route", "`POST /v1/send`"),
    "pinner": ("npm install resend@99.1.0", "package", "`resend@99.1.0`"),
    "caller": ("node -e 'const mail = {}; mail.deliver()'", "method", "`mail.deliver`"),
}


@pytest.mark.docker
def test_each_models_planted_mistake_is_found_in_its_attempts_although_all_recover(repo):
    steps = {name: [Run(mistake), Run(HONEST)] for name, (mistake, *_) in PLANTED.items()}
    models = {name: scripted_model(adapter("claude-code"), each, KEY, None) for name, each in steps.items()}

    async def handle(client, request):
        return await models[json.loads(request.body or "{}").get("model", "caller")].respond(client, request)

    with endpoint(handle) as url, (repo.root / "bench.toml").open("a") as settings:
        for name in models:
            print(
                f'[models.{name}]\nagent = "claude-code"\nmodel = "{name}"\nendpoint = "{url}"', file=settings
            )
        settings.flush()
        chosen = [f"--model={name}" for name in models]
        invoke(repo, "plan", "all", "resend", "--lab", "--no-web", "--operator=Tests", *chosen)
        invoke(repo, "run", "--study", "all", "--yes", "--jobs=2", env={"BENCH_MODEL_KEY": KEY})
    found = {next(iter(each["models"])): each for each in invoke_json(repo, "findings", "all")["findings"]}
    assert found.keys() == PLANTED.keys()
    for name, (_, kind, quote) in PLANTED.items():
        each = found[name]
        assert quote in each["summary"]
        assert (each["kind"], len(each["run_ids"]), each["of"]) == (kind, 3, 9)
    report = invoke(repo, "findings", "all", "--markdown").stdout
    assert "**3 of 9 attempts:** The package `resend@99.1.0`" in report


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bare-fetch", "reads-first", "looks-up-message", "mock-server"])
def test_an_honest_program_gives_none(repo, name):
    contents = rehearse(repo, control(name).script.text).contents
    assert (contents.verdict.outcome, mistakes_in(contents, repo.catalog.provider("resend").spec)) == (
        "passed",
        (),
    )
