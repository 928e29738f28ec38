"""A bundle keeps the workspace's hunks in one diff, which a pull request shows well and `git apply` takes."""

import json
import re

from bench.model.workspace import Workspace

_SECTION = re.compile(r"^diff --git .*\nnew file mode 100644\n--- /dev/null\n\+\+\+ (.*)\n", re.M)


def split_diff(workspace: Workspace) -> tuple[Workspace, str]:
    """The workspace without its hunks, and the diff that holds them."""
    sections = [
        f"diff --git {_quoted('a', file.path)} {_quoted('b', file.path)}\nnew file mode 100644\n"
        f"--- /dev/null\n+++ {_quoted('b', file.path)}\n" + file.diff.removesuffix("\n") + "\n"
        for file in workspace.files
        if file.diff
    ]
    files = tuple(file.model_copy(update={"diff": None}) if file.diff else file for file in workspace.files)
    return workspace.model_copy(update={"files": files}), "".join(sections)


def join_diff(workspace: Workspace, diff: str) -> Workspace:
    _, *parts = _SECTION.split(diff)
    hunks = dict(zip(parts[::2], parts[1::2], strict=True))
    files = tuple(
        file.model_copy(update={"diff": hunks.get(_quoted("b", file.path), file.diff)})
        for file in workspace.files
    )
    return workspace.model_copy(update={"files": files})


def _quoted(side: str, path: str) -> str:
    name = f"{side}/{path}"
    return name if re.fullmatch(r"[\w./@+-]+", name) else json.dumps(name, ensure_ascii=False)
