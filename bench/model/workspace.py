"""What the agent left behind, and how its tests fared."""

from typing import Literal

from pydantic import Field

from bench.model.base import Count, Integer, Number, Record, Sha256, Stored

REQUEST_RECORD = "evidence/request.json"
RESULT_RECORD = "evidence/result.json"


class WorkspaceFile(Record):
    path: str
    kind: Literal["text", "binary", "large", "link", "special"]
    size: Count
    sha256: Sha256 | None = None
    """Only for content that is not published and held nothing private."""
    diff: str | None = None
    """Unified hunks against the empty repository, if published. A bundle keeps them in `workspace.diff`."""


class TestRun(Record):
    __test__ = False

    exit_code: Integer | None
    """Null if it ran out of time."""
    seconds: Number
    output: str
    replaced: tuple[str, ...] = ()
    """Sources that were replaced by files that throw."""


class Workspace(Stored):
    exported: bool = False
    files: tuple[WorkspaceFile, ...] = ()
    dependencies: dict[str, str] = Field(default_factory=dict)
    """Each direct dependency with its installed version."""
    readme: str | None = None
    request_record: str | None = None
    """As the agent left it; the gateway's log has it as it stood at each send."""
    result_record: str | None = None
    tests: TestRun | None = None
    tests_bite: TestRun | None = None
