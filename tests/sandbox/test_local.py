import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from bench.sandbox.interface import Command, SandboxError
from bench.sandbox.local import LocalFactory, remove_leftovers
from bench.sanitizer.private import host_details
from bench.sanitizer.replace import Sanitizer
from tests.gateway.rig import SHIPPED


def test_one_attempt_has_sandboxes_side_by_side_each_with_a_pseudonym(tmp_path):
    owner, limits = tmp_path.name, SHIPPED.catalog.protocol().spec.limits
    factory = LocalFactory(owner)

    def work(sandbox, seconds):
        output = bytearray()
        script = f"ls; touch mine; sleep {seconds}; echo $PWD $HOME"
        sandbox.run(
            Command(["sh", "-c", script], {}, 60, lambda _, data: output.extend(data), threading.Event())
        )
        return output.decode()

    with ExitStack() as stack, ThreadPoolExecutor(12) as pool:
        sandboxes = [stack.enter_context(factory.open("run", limits, None)) for _ in range(12)]
        with pytest.raises(SandboxError, match="at most 12"):
            stack.enter_context(factory.open("run", limits, None))
        assert remove_leftovers(owner, lambda run_id: run_id == "run") == []
        outputs = set(pool.map(work, sandboxes, [0, 0.3] * 6))
    sanitizer = Sanitizer(host_details(factory.host_paths("run")))
    assert len(outputs) == 12
    assert set(map(sanitizer.text, outputs)) == {"/workspace /home/agent\n"}
    assert remove_leftovers(owner, lambda _: False) == []
