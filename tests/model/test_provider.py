import pytest

from bench.model.errors import BenchError
from bench.model.parsing import to_record
from bench.model.provider import Provider
from tests.support import PROJECT, PROVIDERS
from tests.wire.requests import spec


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (["words"], "body.[", "words: .*not JMESPath"),
        (["words"], "lower(body)", r"no function lower\(\)"),
        (["replies", 0, "when"], "!body.error", r"write !\(a.b\)"),
        (["replies", 1, "says"], "(", "not a regular expression"),
        (["replies", 1], {"outcome": "blocked", "cause": "x", "status": [403]}, "status alone"),
        (["replies", 0, "outcome"], "failed", "outcome accepted"),
        (["credential", "shape"], "re_{digits:30}", "a shape is"),
        (["credential", "shape"], "re_{hex:4}", "16 random"),
        (["hosts"], ["https://api.resend.com"], "hosts.0"),
        (["routes", 0, "path"], "emails", "a path looks like"),
        (["routes", 0, "layout"], "absent", "not in `layouts`"),
        (["layouts", "email", "cc"], "TO", "letter case"),
        (["simulation", "wrong_region"], "no-such", "no such rule"),
    ],
)
def test_a_slip_in_a_providers_file_is_named_on_load(place, value, words):
    document = holder = spec("resend").model_dump(mode="json")
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    with pytest.raises(BenchError, match=words):
        to_record(Provider, document, "1.json")


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_example_environment_lists_each_variable_blank(name):
    lines = (PROJECT / ".env.example").read_text().splitlines()
    for variable in (spec(name).credential.variable, *(each.name for each in spec(name).variables)):
        assert f"{variable}=" in lines
