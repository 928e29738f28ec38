"""The files of our repository that come with the package. `hatch_build.py` puts them in the wheel.

The build runs this file by itself, so it imports nothing of ours.
"""

import re
from pathlib import Path

PATTERNS = (
    "bench.toml",
    "mkdocs.yml",
    "CONTRIBUTING.md",
    ".env.example",
    ".gitattributes",
    ".gitignore",
    ".github/**/*",
    "protocols/**/*",
    "docs/**/*",
    "data/providers/*/facts.json",
)
SOURCE_ONLY = (".github/workflows/tests.yml",)
MANUAL_PAGE = re.compile(r"(?<![\w/.-])docs/[a-z-]+\.md")

_PACKAGE = Path(__file__).resolve().parent.parent
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""A folder inside an installed wheel, or the top of a checkout."""


def shipped_files(root: Path = SHIPPED) -> list[Path]:
    """Relative to `root`."""
    found = (path.relative_to(root) for pattern in PATTERNS for path in root.glob(pattern) if path.is_file())
    return sorted(path for path in found if path.as_posix() not in SOURCE_ONLY)


def with_manual_paths(text: str, folder: Path) -> str:
    """Points each `docs/PAGE.md` in a message to the installed manual, unless `folder` has that page."""

    def locate(page: re.Match[str]) -> str:
        installed = SHIPPED / page[0]
        return str(installed) if installed.is_file() and not (folder / page[0]).exists() else page[0]

    return MANUAL_PAGE.sub(locate, text)
