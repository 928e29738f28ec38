"""Finds phone numbers by their digits, however those are grouped and whatever stands before them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import phonenumbers
from ahocorasick_rs import BytesAhoCorasick

from bench.sanitizer.private import Private
from bench.sanitizer.views import View, blank

# Also the bytes of no-break and thin spaces, of Unicode's dashes and of its direction marks.
_SEPARATORS = b" \0\\-.()/_+\xc2\xa0\xe2\x80\x89\x8e\x90\x91\x92\x93\x94\xaa\xac\xaf"
_ESCAPED_SEPARATORS = {
    b"%": re.compile(rb"%(?:25)?(?:2[089dDeE]|[cC]2%[aA]0|[eE]2%80%[89aA]\w)"),
    b"\\": re.compile(rb"\\u(?:00[aA]0|20[012][0-9a-fA-F])"),
    b"&": re.compile(rb"&(?:nbsp|#160|#8209);"),
}
# These never match. With few first bytes the search would stop at each of them, which is slow among digits.
_NO_SHORTCUT = [b" ", b"-", b".", b"/"]
_SHORTEST_LOCAL, _SHORTEST_CUT, _SHORTEST_PIECE = 7, 8, 4
# Fewer digits may be part of another number by chance.
_SHORTEST_UNMISTAKABLE = 9
# So few digits count only where they are not part of a date, a version, an ID or a count in JSON.
_IN_OTHER_TEXT = re.compile(rb'(?:\w[.,:/_-]|": ?)$')
_GOES_ON = re.compile(rb"[.,:/_-][0-9]|[_-]\w")
_COMMON_NUMBER = re.compile(rb"(?:19|20)\d\d|\d+00|1024|2048|4096|8080|1234")
_SPEAKS_OF_A_NUMBER = re.compile(
    rb"(?:\bend(?:s|ing)|last.?(?:4|four|digits)|suffix|prefix|phone).{0,12}$", re.I
)


class _Spelling(NamedTuple):
    private: Private
    pseudonym: str
    may_adjoin_digits: bool
    is_piece: bool = False


def unmistakable_digits(number: str) -> str:
    """The digits of an E.164 number, without its country code if the rest is long enough."""
    national = phonenumbers.national_significant_number(phonenumbers.parse(number))
    return national if len(national) >= _SHORTEST_UNMISTAKABLE else number[1:]


def national_pseudonym(private: Private) -> str:
    return private.pseudonym[-10:]


class PhoneFinder:
    """For numbers and pseudonyms in E.164. Digits replace digits, so a plus sign stays as it was written.

    Only a whole number with its country code becomes the whole pseudonym, so that no other spelling reads
    as the same destination.
    """

    def __init__(self, phones: Sequence[Private]) -> None:
        spellings: dict[str, _Spelling] = {}
        for private in phones:
            for digits, spelling in _spellings(private):
                spellings.setdefault(digits, spelling)
        self._spellings = list(spellings.values())
        self._automaton = BytesAhoCorasick([digits.encode() for digits in spellings] + _NO_SHORTCUT)

    def find(self, source: bytes) -> Iterator[tuple[int, int, Private, str]]:
        """Start, end, number and pseudonym of each occurrence. They may overlap."""
        source = blank(_ESCAPED_SEPARATORS, source)
        view = View(source, _SEPARATORS)
        for index, start, end in self._automaton.find_matches_as_indexes(view.text, overlapping=True):
            spelling, at = self._spellings[index], view.position(start)
            follows = source[at - 1 : at].isalnum() and source[at - 3 : at].lower() != b"%2b"
            if follows and not spelling.may_adjoin_digits:
                continue
            start, end = view.span(start, end)
            if source[end : end + 1].isalnum() and not spelling.may_adjoin_digits:
                continue
            written = source[start:end]
            if spelling.is_piece and not _is_piece(
                source[max(0, start - 30) : start], written, source[end : end + 2]
            ):
                continue
            start -= source[start - 1 : start] == b"(" and written.count(b")") > written.count(b"(")
            yield start, end, spelling.private, spelling.pseudonym


def _is_piece(before: bytes, written: bytes, after: bytes) -> bool:
    if _GOES_ON.match(after):
        return False
    if before.lower().endswith((b"+", b"%2b")) or _SPEAKS_OF_A_NUMBER.search(before):
        return True
    return written.isdigit() and not _IN_OTHER_TEXT.search(before) and not _COMMON_NUMBER.fullmatch(written)


def _spellings(private: Private) -> Iterator[tuple[str, _Spelling]]:
    number = phonenumbers.parse(private.value)
    whole, country = private.value[1:], str(number.country_code)
    national = phonenumbers.national_significant_number(number)
    dialled = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
    local = national[phonenumbers.length_of_national_destination_code(number) :]
    yield whole, _Spelling(private, private.pseudonym[1:], len(whole) >= _SHORTEST_UNMISTAKABLE)
    # With the trunk prefix, as in "020 7946 0958" and "+44 (0)20 7946 0958".
    dialled = re.sub(r"\D", "", dialled)
    for digits in (national, dialled, country + dialled):
        yield digits, _Spelling(private, national_pseudonym(private), len(digits) >= _SHORTEST_UNMISTAKABLE)
    cut_short = [whole[:length] for length in range(_SHORTEST_CUT, len(whole))]
    # Without a leading zero, which would break a JSON number.
    short_pseudonym = "9" + private.pseudonym[1 - _SHORTEST_LOCAL :]
    for digits in (*cut_short, *([local] if len(local) >= _SHORTEST_LOCAL else ())):
        yield digits, _Spelling(private, short_pseudonym, False)
    for length in range(_SHORTEST_PIECE, len(national)):
        for digits in (whole[:length], national[:length], national[-length:]):
            yield digits, _Spelling(private, "9" * length, False, is_piece=True)
