"""Made-up experiments."""

from bench.archive.records import read_study
from bench.model.condition import ConditionUse, PageRequest
from bench.model.study import StudyRef
from tests.synthetic import add_study

PASS, FAIL = ["passed"], ["failed"]
DRAFT = ConditionUse(
    name="draft",
    sha256="d" * 64,
    parts=("skills", "docs"),
    pages=(PageRequest(host="resend.com", path="/docs", status=200, draft=True),),
)


def add_experiment(repo, name="trial", **options):
    """The draft helps with Resend. With Postmark it changes nothing, and some attempts do not count."""
    baseline = {"resend": FAIL * 5, "postmark": ["passed", "blocked", "engine-down", "leak", "passed"]}
    helped = {"resend": PASS * 5, "postmark": ["passed", "blocked", "failed", "passed", None]}
    return add_study(repo, name, baseline, conditions={DRAFT: helped}, reviewer=None, **options)


def add_sequel(repo, name, earlier, stories, **options):
    ref = StudyRef(name=earlier, sha256=read_study(repo, earlier).sha256)
    return add_study(repo, name, stories, day=30, plan={"planned_from": ref}, **options)
