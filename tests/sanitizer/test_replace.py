import base64
import json
import textwrap
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.sanitizer import replace, search
from bench.sanitizer.last_scan import last_scan
from bench.sanitizer.private import Private, host_details, key
from bench.sanitizer.replace import Sanitizer
from bench.sanitizer.views import GAPS, View

KEY = "re_Zk3vQ9xw_Tb7mYp2LsD8hNc4RfG6uWe1A"
ADDRESS = "Ada.Reader+bench@post-box.example"
PRIVATES = [
    key(KEY, "provider-key", "re_{base58:8}_{base58:24}"),
    Private(ADDRESS, "address", "recipient@redacted.invalid"),
    Private("post-box.example", "domain", "domain-1.invalid"),
]
FORMS = {
    "plain": lambda value: value,
    "percent": lambda value: quote(value, safe=""),
    "percent, keeping the plus": lambda value: quote(value, safe="+"),
    "percent twice": lambda value: quote(quote(value, safe="")),
    "percent throughout": lambda value: "".join(f"%{ord(c):02X}" for c in value),
    "json": lambda value: value.replace("@", "\\u0040").replace("+", "\\u002B").replace("_", "\\u005f"),
    "json throughout": lambda value: "".join(f"\\u{ord(c):04x}" for c in value),
    "json in json": lambda value: json.dumps("".join(f"\\u{ord(c):04x}" for c in value)),
    "html": lambda value: value.replace("@", "&#64;"),
    "regular expression": lambda value: value.replace(".", "\\.").replace("+", "\\+"),
    "hex": lambda value: value.encode().hex(),
    "node buffer": lambda value: f"<Buffer {value.encode().hex(' ')}>",
    "upper case": str.upper,
    "utf-16": lambda value: value.encode("utf-16-le").decode(),
}


def kinds(sanitizer):
    return {finding.kind for finding in sanitizer.findings()}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("private", PRIVATES[:2], ids=["key", "address"])
def test_each_printed_form_is_replaced_and_counted(private, form):
    sanitizer = Sanitizer(PRIVATES)
    printed = FORMS[form](private.value)
    clean = sanitizer.text(f"<{printed}>", "trace")
    assert private.pseudonym in clean
    assert printed not in clean
    assert [(found.kind, found.place, found.count) for found in sanitizer.findings()] == [
        (private.kind, "trace", 1)
    ]


@settings(max_examples=60)
@given(
    st.sampled_from(PRIVATES[:2]),
    st.binary(max_size=90),
    st.binary(max_size=9),
    st.sampled_from([base64.b64encode, base64.urlsafe_b64encode]),
    st.sampled_from(["", "\n", "\r\n", "\\n"]),
)
def test_base64_is_found_at_any_alignment_and_wrapped(private, before, after, encode, line_end):
    encoded = encode(before + private.value.encode() + after).decode()
    sanitizer = Sanitizer(PRIVATES)
    wrapped = line_end.join(textwrap.wrap(encoded, 76, break_on_hyphens=False))
    clean = sanitizer.text(wrapped, "trace")
    assert private.kind in kinds(sanitizer)
    assert clean.count("\n") == wrapped.count("\n")
    assert not last_scan({"trace": clean.replace(line_end, "").encode()}, PRIVATES)
    assert ("trace", private) in last_scan({"trace": encoded.encode()}, PRIVATES)


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from([KEY, ADDRESS, ADDRESS.lower(), "é€", "\n", "filler " * 90, "x" * 333]),
        min_size=10,
        max_size=30,
    ),
    st.integers(40, 700),
)
def test_where_a_stream_is_split_makes_no_difference(pieces, size):
    data = "|".join(pieces).encode()
    whole = SHARED.text(data.decode()).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(replace, "BLOCK_BYTES", size)
        chunks = [data[start : start + size] for start in range(0, len(data), size)]
        assert b"".join(SHARED.stream(chunks, None)) == whole
    assert KEY.encode() not in whole
    assert b"post-box" not in whole


@given(st.text(max_size=200))
def test_other_text_is_untouched(text):
    assert SHARED.text(text) == text


SHARED = Sanitizer(PRIVATES)


@given(st.lists(st.sampled_from([b"a", b"bcd", b" ", b", ", bytes(700)])), st.randoms())
def test_a_view_leads_back_to_the_source_in_any_order(pieces, chance):
    view = View(b"".join(pieces))
    kept = [at for at, byte in enumerate(view.source) if byte not in GAPS]
    for start in chance.sample(range(len(kept)), len(kept)):
        last = chance.randrange(start, len(kept))
        assert view.span(start, last + 1) == (kept[start], kept[last] + 1)


def test_the_table_that_a_large_input_gets_finds_the_same(monkeypatch):
    text = " | ".join(form(private.value) for form in FORMS.values() for private in PRIVATES)
    monkeypatch.setattr(search, "_BYTES_WORTH_A_TABLE", 0)
    assert Sanitizer(PRIVATES).text(text) == SHARED.text(text) != text


@pytest.mark.parametrize(
    ("piece", "leaks"),
    [(KEY[:8], False), (KEY[:18], False), (KEY[:19], True), (KEY[-16:], True), (KEY[-15:], False)],
)
def test_sixteen_characters_past_the_prefix_are_a_leak(piece, leaks):
    sanitizer = Sanitizer(PRIVATES)
    sanitizer.text(f"key: {piece}...", "trace")
    assert ("provider-key" in kinds(sanitizer)) == leaks


def test_the_longest_value_wins():
    text = f"{ADDRESS} and other@post-box.example"
    assert SHARED.text(text) == "recipient@redacted.invalid and other@domain-1.invalid"


def test_a_path_is_replaced_only_as_a_whole_name():
    sanitizer = Sanitizer(host_details({"/root": "/home/agent", "/home": "/repository"}))
    assert sanitizer.text("/root/.npm /rootDir /home/agent") == "/home/agent/.npm /rootDir /home/agent"


def test_the_last_scan_sees_what_the_sanitizer_cannot_and_refuses_what_it_cannot_read():
    odd = base64.b64encode(ADDRESS.swapcase().title().encode())
    assert b"recipient" not in SHARED.text(odd.decode()).encode()
    assert ("a", PRIVATES[1]) in last_scan({"a": odd}, PRIVATES)
    assert last_scan({"b": b"\xff"}, PRIVATES) == [("b", None)]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["&#", "&#x", "9" * 5000, ";", "\\", "\\ud800", "%", "%ff", "=", "a" * 17])))
def test_no_text_breaks_the_last_scan(pieces):
    assert last_scan({"file": "".join(pieces).encode()}, PRIVATES) == []
