"""The files of our repository that `bench init` lays down. `hatch_build.py` puts them in the wheel."""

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

_PACKAGE = Path(__file__).resolve().parent.parent
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
"""A folder inside an installed wheel, or the top of a checkout."""


def shipped_files(root: Path = SHIPPED) -> list[Path]:
    """Relative to `root`."""
    found = (path.relative_to(root) for pattern in PATTERNS for path in root.glob(pattern) if path.is_file())
    return sorted(path for path in found if path.as_posix() not in SOURCE_ONLY)
