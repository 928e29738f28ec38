"""Copies the protocols, manual and other shipped files into the wheel, so that each has one source."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ShipFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        shipped_files = runpy.run_path(str(root / "bench" / "archive" / "shipped.py"))["shipped_files"]
        # An editable install reads them from the checkout.
        if version != "editable":
            for path in shipped_files(root):
                build_data["force_include"][str(root / path)] = f"bench/shipped/{path.as_posix()}"
