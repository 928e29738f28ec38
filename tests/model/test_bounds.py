import pytest
from pydantic import TypeAdapter, ValidationError

from bench.model.base import Moment
from bench.results.exports import SCHEMAS


def numbers(schema):
    if isinstance(schema, dict):
        if schema.get("type") in ("integer", "number") and "enum" not in schema and "const" not in schema:
            yield schema
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from numbers(part)


def test_every_stored_number_is_bounded_on_both_sides():
    stored = [model.model_json_schema() for name, (model, _) in SCHEMAS.items() if name != "results"]
    found = list(numbers(stored))
    assert found
    assert [n for n in found if "maximum" not in n or not n.keys() & {"minimum", "exclusiveMinimum"}] == []


@pytest.mark.parametrize("moment", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"])
def test_a_moment_at_the_calendars_end_is_refused(moment):
    with pytest.raises(ValidationError, match="1970 to 2999"):
        TypeAdapter(Moment).validate_python(moment)
