import json

import pytest

from bench.archive.records import read_facts, read_reports
from bench.archive.repository import Repository
from tests.study.helpers import cli
from tests.support import PROJECT, PROVIDERS

REPORT = """date = 2026-12-01
[[steps]]
what = "Verify the domain"
who = "the operator"
minutes = 12
needs = ["human-click", "verified-domain"]
"""
STEP = {"what": "Verify the domain", "who": "the operator", "minutes": 12}


def test_a_setup_report_by_prompts_survives_slips(repo):
    answers = ["Sign up", "", "soon", "4", "money", "Card, human click", "n", "y"]
    answers += ["Wait for approval", "the provider", "90.5", "", "y", "n", ""]
    cli(repo, "setup", "SendGrid", input="\n".join(answers) + "\n")
    [report] = read_reports(repo, "sendgrid")
    assert (report.blocked, report.minutes, report.by) == (True, 94.5, "Test operator")
    assert (report.steps[0].needs, report.steps[0].who) == (("card", "human-click"), "Test operator")
    cli(repo, "verify")


def test_a_documentation_review_by_prompts(repo):
    cli(
        repo,
        "setup",
        "loops",
        "--documentation",
        input="the docs\nhttps://loops.so/docs\nNeeds a template.\n",
    )
    [report] = read_reports(repo, "loops")
    assert (report.kind, report.sources) == ("documentation-review", ("https://loops.so/docs",))


def test_a_report_reads_alike_however_it_was_saved(repo, tmp_path):
    loose = {" Date": "2026-12-01 ", "PROVIDER": "Resend", "summary": ""}
    loose["Steps"] = [STEP | {"minutes": " 12", "Needs": "Human click, VERIFIED_DOMAIN", "blocked": "No"}]
    saved = [
        REPORT.encode(),
        REPORT.replace("\n", " \r\n").encode("utf-8-sig"),
        REPORT.replace(" = ", "\xa0= ").encode("utf-16"),
        json.dumps(loose).encode(),
    ]
    for content in saved:
        (tmp_path / "report").write_bytes(content)
        cli(repo, "setup", "resend", "--file", tmp_path / "report")
    assert len(read_reports(repo, "resend")) == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "holds no report"),
        ("[[steps]\n", "not valid TOML"),
        ("a = " + "[" * 5000, "nests too deeply"),
        (REPORT.replace("12\n", "-1\n"), "minutes"),
        (REPORT.replace("12\n", "nan\n"), "minutes"),
        (REPORT.replace("needs", "neds"), "neds: unknown field"),
        (REPORT.replace("2026", "2999"), "carried out"),
        ('provider = "loops"\n' + REPORT, "about loops"),
        (REPORT.replace("2026-12-01", '"01/12/2026"'), "YYYY-MM-DD"),
        ('{"steps": []}', "steps"),
        ('{"sources": ["javascript:alert(1)"], "summary": "x"}', "sources"),
    ],
)
def test_a_bad_report_names_the_cause_and_records_nothing(repo, tmp_path, content, words):
    (tmp_path / "report").write_text(content)
    assert words in cli(repo, "setup", "resend", "--file", tmp_path / "report", status=1).stderr
    assert not repo.providers.exists()


def test_without_a_terminal_it_points_to_the_file(repo):
    assert "--file" in cli(repo, "setup", "resend", status=1).stderr


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_has_facts_on_every_topic(provider):
    project = Repository(PROJECT)
    facts = read_facts(project, provider)
    assert {fact.topic for fact in facts} == {"sdk", "test-mode", "prerequisites"}
    assert project.catalog.provider(provider).spec.package in facts[0].statement


def test_true_is_no_number_of_minutes(repo, tmp_path):
    draft = tmp_path / "draft.toml"
    draft.write_text('[[steps]]\nwhat = "Sign up"\nwho = "the operator"\nminutes = true\n')
    assert "minutes" in cli(repo, "setup", "resend", "--file", draft, status=1).stderr
