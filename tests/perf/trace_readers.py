"""Each reader on 200 MB of output: `python -m tests.perf.trace_readers`."""

import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from bench.agents import adapter
from bench.agents.collector import read_output
from bench.model.parsing import dump_record

TOTAL_BYTES = 200_000_000
TARGET_SECONDS, TARGET_MEMORY_MB, TARGET_TRACE_MB = 20, 200, 1.2
EVENTS = {
    "claude-code": {"type": "assistant", "message": {"content": [{"type": "text", "text": "TEXT"}]}},
    "codex": {"type": "item.completed", "item": {"type": "agent_message", "text": "TEXT"}},
    "gemini": {"type": "message", "role": "assistant", "content": "TEXT", "delta": True},
    "opencode": {"type": "text", "part": {"type": "text", "text": "TEXT"}},
    "script": "TEXT",
}


def lines(agent, shape):
    event = json.dumps(EVENTS[agent]).encode() + b"\n"
    # One wide character makes Python store the whole text at four bytes a character.
    yield 0.0, event.replace(b"TEXT", b"x" * 20_000_000 + "😀".encode())
    line = {
        "long events": event.replace(b"TEXT", b"word " * 20_000),
        "short events": event.replace(b"TEXT", b"word " * 8),
        "short plain lines": b"word " * 8 + b"\n",
    }[shape]
    for _ in range((TOTAL_BYTES - 20_000_000) // len(line)):
        yield 0.0, line


def measure(agent, shape):
    started = time.process_time()
    _, trace = (read_output if agent == "script" else adapter(agent).read)(lines(agent, shape))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.process_time() - started, peak, len(dump_record(trace)) / 1e6


def main():
    print(
        f"Targets: {TARGET_SECONDS} s of CPU, {TARGET_MEMORY_MB} MB of memory, {TARGET_TRACE_MB} MB of trace"
    )
    missed = False
    for agent in EVENTS:
        for shape in ("long events", "short events", "short plain lines"):
            with ProcessPoolExecutor(1) as fresh:
                seconds, memory, size = fresh.submit(measure, agent, shape).result()
            print(f"{agent:12} {shape:18} {seconds:5.1f} s {memory:5.0f} MB {size:5.2f} MB", flush=True)
            missed |= seconds > TARGET_SECONDS or memory > TARGET_MEMORY_MB or size > TARGET_TRACE_MB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
