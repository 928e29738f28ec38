from unittest.mock import Mock

import pytest

from bench.sandbox.engine import capacity_problem
from tests.gateway.rig import SHIPPED

ABLE = {"NCPU": 8, "MemTotal": 32 << 30, "CpuCfsQuota": True, "MemoryLimit": True, "PidsLimit": True}


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("Podman Engine", {}, "The engine is Podman"),
        ("Engine", {"CpuCfsQuota": False}, "cannot limit a container's CPU. Rootless Docker"),
        ("Engine", {"MemoryLimit": False, "PidsLimit": False}, "memory or processes"),
        ("Engine", {"SecurityOptions": ["name=rootless"]}, None),
    ],
)
def test_an_engine_that_cannot_confine_an_attempt_is_named_beforehand(name, changes, words):
    client = Mock(
        **{"version.return_value": {"Components": [{"Name": name}]}, "info.return_value": ABLE | changes}
    )
    problem = capacity_problem(client, SHIPPED.catalog.protocol().spec.limits, 1)
    assert words in problem if words else problem is None
