import random
import uuid

import pytest

from bench.model.credential import ALPHABETS, SHAPE_PLACEHOLDER
from bench.sanitizer.key_shapes import key_like_spans, known_shapes
from tests.gateway.test_simulated_auth import WAYS, notes_with

DISTINCTIVE = [
    "re_{base58:8}_{base58:24}",
    "am_us_{hex:64}",
    "SG.{base64url:22}.{base64url:43}",
    "sk-ant-api03-{base64url:93}AA",
    "key-{hex:32}",
    "{hex:32}-live",
]
PLAIN = ["{hex:32}", "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}", "{hex:32}-{hex:8}-{hex:8}"]


def drawn(shape, chance):
    return SHAPE_PLACEHOLDER.sub(
        lambda slot: "".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2]))), shape
    )


@pytest.mark.parametrize("shape", DISTINCTIVE)
def test_every_random_key_is_found_at_its_place(shape):
    chance = random.Random(1)
    for _ in range(500):
        key = drawn(shape, chance)
        text = f'€ \ud800 "key": "\\n{key}", done'
        assert [text[start:end] for start, end in key_like_spans(text, DISTINCTIVE + PLAIN)] == [key]


def test_a_cut_key_with_a_telling_prefix_is_found():
    assert key_like_spans(drawn(DISTINCTIVE[3], random.Random(2))[:60], DISTINCTIVE) == [(0, 60)]


@pytest.mark.parametrize(
    "text",
    [
        "re_xxxxxxxx_xxxxxxxxxxxxxxxxxxxxxxxx",
        "re_12345678_abcdefghijkmnopqrstuvwxy",
        "am_us_" + "deadbeef" * 8,
        "key-" + "0123456789abcdef" * 2,
        "re_your_api_key",
        str(uuid.UUID(int=random.Random(3).getrandbits(128))),
        drawn("{hex:64}", random.Random(4)),
    ],
)
def test_placeholders_identifiers_and_digests_are_not_keys(text):
    assert key_like_spans(text, DISTINCTIVE + PLAIN) == []


def test_shapes_that_overlap_give_one_span():
    key = drawn("sk-proj-{alnum:48}", random.Random(5))
    assert key_like_spans(key, ["sk-{base64url:48}", "sk-proj-{alnum:48}"]) == [(0, len(key))]


def test_without_a_distinctive_shape_nothing_is_found():
    assert key_like_spans(drawn("{hex:32}", random.Random(6)), PLAIN) == []


def test_a_providers_second_key_has_a_known_shape_too(tmp_path):
    second = WAYS["two"]["second"] | {"shape": "app_{hex:40}"}
    shapes = known_shapes(notes_with(tmp_path, WAYS["two"] | {"second": second}))
    assert key_like_spans(drawn("app_{hex:40}", random.Random(7)), shapes) == [(0, 44)]


def test_a_key_is_found_whose_anchor_starts_inside_another():
    shapes = "EAAA{alnum:60}", "AIza{base64url:35}"
    key = drawn(shapes[1], random.Random(1))
    assert key_like_spans(f"EAA{key}", shapes) == [(3, 3 + len(key))]
