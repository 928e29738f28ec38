"""Which models an agent can reach, as far as their names tell."""

import re

from bench.agents.adapter import NO_DEFAULT_MODEL, Adapter
from bench.agents.services import ANTHROPIC, GOOGLE, OPENAI, TITLES

# A name that fits none of these is left to the maker's service, which may have models newer than this list.
_MAKERS = (
    (ANTHROPIC, "claude-code", re.compile(r"claude|(sonnet|opus|haiku)\b")),
    (OPENAI, "codex", re.compile(r"gpt-(?!oss)|chatgpt|codex|o\d|ft:")),
    (GOOGLE, "gemini", re.compile(r"(models/)?(gemini|gemma-)")),
)
_SERVED_ELSEWHERE = re.compile(
    r".*([/:]|\.gguf$|llama|qwen|deepseek|[ms][a-z]*stral|mixtral|gpt-oss|gemma|kimi|glm|grok|minimax|smollm|phi-?\d)"
)
_EXAMPLE = "--endpoint http://localhost:11434/v1"


def model_problems(agent: Adapter, model: str | None, endpoint: str | None) -> list[str]:
    """Why this agent could not ask this model outside a rehearsal, with the way to do it. Needs no key."""
    name, speaks = (model or agent.default_model).strip(), TITLES[agent.service.dialect]
    problems = []
    if name == NO_DEFAULT_MODEL:
        problems.append(
            f"{agent.title} has no default model. Give --model with a name that the server knows."
        )
    if endpoint is not None:
        return problems
    if agent.service.is_alias:
        return [
            *problems,
            f"{agent.title} has no model service of its own. Give the base URL of a server that speaks "
            f"{speaks}, as in {_EXAMPLE}, and its key, if it needs one, in BENCH_MODEL_KEY.",
        ]
    cannot = f"{agent.title} calls {agent.service.title}, which has no model {name!r}."
    endpoint_of = f"--endpoint with the base URL of a server that has it and speaks {speaks}"
    for service, other_agent, family in _MAKERS:
        if family.match(name.lower()):
            is_own = service == agent.service
            return [] if is_own else [f"{cannot} Use --agent {other_agent}, or give {endpoint_of}."]
    if _SERVED_ELSEWHERE.match(name.lower()):
        return [f"{cannot} Give {endpoint_of}, as in {_EXAMPLE}."]
    return []
