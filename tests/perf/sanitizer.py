"""The sanitizer's throughput on a trace, on base64 and on noise, with the values of a real attempt."""

import base64
import random
import sys
import time

from bench.agents import adapter
from bench.archive.repository import Repository
from bench.made_up import make_up
from bench.sanitizer.account import account_values
from bench.sanitizer.private import Private, key
from bench.sanitizer.replace import Sanitizer
from bench.simulator.provider import made_up_account
from tests.support import FIXTURES, PROJECT

MEGABYTE = 1_000_000
TARGET = 50
TARGET_GROWTH = 1.3


def main():
    provider = Repository(PROJECT).catalog.provider("nylas").spec
    account = made_up_account(provider)
    shapes = [provider.credential.shape, adapter("claude-code").service.credentials[0].shape] * 2
    keys = [key(make_up(shape), "provider-key", shape) for shape in shapes]
    started = time.process_time()
    sanitizer = Sanitizer([*keys, *account_values(provider, account, [], "", "nylas-2026-01-05-0123abcd")])
    print(f"Set-up: {(time.process_time() - started) * 1000:.0f} ms")
    started = time.process_time()
    sanitizer.scan([bytes(5 * MEGABYTE)], "trace")
    print(f"The first 5 MB, after which it has its table: {(time.process_time() - started) * 1000:.0f} ms")
    trace = (FIXTURES / "traces" / "claude-code" / "success.jsonl").read_bytes()
    noise = random.Random(1).randbytes(MEGABYTE)
    inputs = {
        "trace": trace * 100,
        "trace with an address every 10 KB": (trace + account.recipient.encode()) * 100,
        "wrapped base64": base64.encodebytes(noise),
        "noise": noise,
        "hex": noise[: MEGABYTE // 2].hex().encode(),
        "Markdown": b"".join(page.read_bytes() for page in sorted((PROJECT / "docs").glob("*.md"))) * 4,
    }
    cases = [(name, block, sanitizer) for name, block in inputs.items()]
    phones = [Private(f"+1207555010{number}", "phone", f"+1999000000{number}") for number in range(2)]
    cases.append(("trace, with two phone numbers to look for", trace * 100, Sanitizer([*keys, *phones])))
    numbers = " ".join(map(str, random.Random(1).choices(range(100_000), k=MEGABYTE // 6))).encode()
    cases.append(("numbers, with the same two", numbers, cases[-1][2]))
    missed = False
    for name, block, sanitizer in cases:
        speeds = []
        for blocks in (25, 100):
            started = time.process_time()
            sanitizer.scan([block] * blocks, "trace")
            speeds.append(len(block) * blocks / MEGABYTE / (time.process_time() - started))
        print(
            f"{name}: {speeds[0]:.0f} MB/s, and {speeds[1]:.0f} MB/s on four times as much (target {TARGET})"
        )
        missed |= min(speeds) < TARGET or speeds[0] / speeds[1] > TARGET_GROWTH
    return missed


if __name__ == "__main__":
    sys.exit(main())
