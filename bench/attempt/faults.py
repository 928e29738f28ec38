"""The faults that the runner records."""

import errno

from bench.model.attempt import Fault
from bench.model.text import one_line
from bench.sandbox.interface import SandboxError

INTERRUPTED = Fault(
    cause="interrupted", party="harness", detail="The attempt was interrupted before its end."
)
HOST_SLEPT = Fault(
    cause="host-slept", party="harness", detail="The host slept, or its clock jumped, mid-attempt."
)
DISK_FULL = Fault(
    cause="disk-full", party="harness", detail="The disk was full, so evidence could not be kept."
)
TOO_MUCH_OUTPUT = Fault(cause="too-much-output", party="agent", detail="The agent printed over 1 GB.")
WORKSPACE_TOO_LARGE = Fault(
    cause="workspace-too-large", party="agent", detail="The agent left over 2 GB or 200,000 files."
)


def breakdown(error: Exception) -> Fault:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "no space left" in str(error).lower():
        return DISK_FULL
    if isinstance(error, SandboxError):
        return Fault(cause="sandbox-broke", party="harness", detail=one_line(f"The sandbox broke: {error}."))
    detail = one_line(f"The harness broke: {type(error).__name__}: {error}")
    return Fault(cause="harness-broke", party="harness", detail=detail)
