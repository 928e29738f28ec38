"""Keeps text from an agent, a provider or a contributor harmless and short."""

import re

# Control characters, direction overrides and lone surrogates: all can disguise or break what surrounds them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN = b"\t\n" + bytes(range(32, 127))


def visible(text: str) -> str:
    """Spells out characters that a terminal or a browser would obey. Tabs and newlines stay."""
    # Dropping plain ASCII first is much faster than searching a whole page.
    if not _UNSAFE.search(
        text.encode(errors="surrogatepass").translate(None, _PLAIN).decode(errors="surrogatepass")
    ):
        return text
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 300) -> str:
    line = visible(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Keeps the start and the end, and says how much went. The result always encodes as UTF-8."""
    if len(text) > limit:
        half = limit // 2
        text = f"{text[:half]}\n[… {len(text) - 2 * half:,} characters cut …]\n{text[len(text) - half :]}"
    return text if text.isascii() else text.encode(errors="replace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
