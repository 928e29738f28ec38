import json

import pytest

from bench.model.attempt import Attempt
from bench.model.base import Stored
from bench.model.bundle import Manifest
from bench.model.errors import BenchError
from bench.model.parsing import dump_record, to_record
from bench.model.setup import DocumentationReview
from bench.results.exports import SCHEMAS
from tests.synthetic import make_contents


def test_a_record_has_format_2_only_where_it_uses_a_new_field(repo):
    plain = make_contents(repo, rehearsal=True).evidence.attempt
    written = json.loads(dump_record(plain))
    assert (written["format"], "lab" in written, "inputs" in written["task"]) == (1, False, False)
    nested = plain.model_copy(update={"task": plain.task.model_copy(update={"inputs": {"payer": "x"}})})
    for record in (nested, plain.model_copy(update={"lab": True})):
        document = json.loads(dump_record(record))
        assert document["format"] == 2
        assert Attempt.model_validate(document | {"format": 1}) == Attempt.model_validate(document)


@pytest.mark.parametrize("kind", [kind for kind, _ in SCHEMAS.values() if issubclass(kind, Stored)])
def test_each_kind_with_a_new_field_reads_format_2(kind):
    assert "since_format" not in json.dumps(kind.model_json_schema()) or kind.NEWEST_FORMAT == 2


@pytest.mark.parametrize(("kind", "number"), [(Manifest, 2), (Attempt, 3)])
def test_each_kind_is_numbered_separately(kind, number):
    with pytest.raises(BenchError, match=f"reads up to {number - 1}. Upgrade"):
        to_record(kind, {"format": number}, "The file")


def test_a_lab_attempt_cannot_call_itself_live(repo):
    document = json.loads(dump_record(make_contents(repo, lab=True).evidence.attempt))
    with pytest.raises(BenchError, match="a lab attempt is not live"):
        to_record(Attempt, document | {"rehearsal": False}, "The file")


@pytest.mark.parametrize(("sources", "is_short"), [(["nonsense"], False), ([], True)])
def test_a_list_is_called_too_short_only_if_it_is(sources, is_short):
    document = {"provider": "resend", "date": "2026-01-01", "by": "x", "summary": "x", "sources": sources}
    with pytest.raises(BenchError, match="sources") as raised:
        to_record(DocumentationReview, document, "The file")
    assert ("at least 1 item" in str(raised.value)) == is_short


def test_a_pattern_is_put_into_words():
    with pytest.raises(BenchError, match="provider: use small letters and digits"):
        to_record(DocumentationReview, {"provider": "my_api"}, "The file")
