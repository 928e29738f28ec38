"""Files that a file manager leaves in a folder. They are never read, committed or published."""

import os
import re
from pathlib import PurePath

_LEFT_BY_A_DESKTOP = re.compile(
    r"\.DS_Store|\._.*|\.localized|Icon\r"  # macOS
    r"|(eh)?thumbs\.db|desktop\.ini|.*:Zone\.Identifier"  # Windows
    r"|\.directory",  # KDE
    re.IGNORECASE,
)


def is_desktop_file(path: str | PurePath) -> bool:
    return bool(_LEFT_BY_A_DESKTOP.fullmatch(os.path.basename(path)))
