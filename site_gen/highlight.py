"""Colours a diff. One pattern does for JavaScript and JSON: Pygments would double a build's time."""

import html
import re

from markupsafe import Markup

SOURCES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".json")
LINE_TAGS = {"+": "ins", "-": "del", "@": "b"}

# Runs on escaped text. No token passes the end of its line, so tags always nest.
_TOKEN = re.compile(
    r"""(?P<comment>//.*|/\*.*?(?:\*/|$)|(?<=^[+ -])[ \t]+\*(?:[ /].*)?$)
    |(?P<string>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\\n]|\\.)*+`?)
    |\b(?:(?P<literal>true|false|null|undefined|[0-9][0-9.]*+)
    |(?P<keyword>async|await|catch|class|const|else|export|for|from|function|if|import|let|new|of
    |return|throw|try|var|while)(?!:))\b""",
    re.VERBOSE | re.MULTILINE,
)


def highlight_diff(diff: str, path: str = "") -> Markup:
    text = html.escape(diff.replace("\r\n", "\n").removesuffix("\n"), quote=False)
    if path.lower().endswith(SOURCES):
        text = _TOKEN.sub(lambda token: f'<i class="{token.lastgroup}">{token[0]}</i>', text)
    tagged = ((LINE_TAGS.get(line[:1], "span"), line) for line in text.split("\n"))
    return Markup("".join(f"<{tag}>{line}\n</{tag}>" for tag, line in tagged))
