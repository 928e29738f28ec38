"""Files go into a sandbox as tar archives."""

import io
import tarfile
import time
from collections.abc import Mapping
from pathlib import PurePosixPath

AGENT_UID = 1000


def pack(files: Mapping[str, str], *, with_folders: bool = True) -> bytes:
    """The files belong to the agent; so do the folders on the way to them, if those are included."""
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents[:-1]}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in [*(sorted(folders) if with_folders else ()), *files]:
            content = files.get(name, "").encode()
            member = tarfile.TarInfo(name)
            member.type = tarfile.REGTYPE if name in files else tarfile.DIRTYPE
            member.size, member.mode, member.mtime = len(content), 0o755, int(time.time())
            member.uid = member.gid = AGENT_UID
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
