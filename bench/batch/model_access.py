"""The operator's key for the model service."""

from collections.abc import Mapping

from bench.agents.adapter import Adapter
from bench.batch.accounts import HOW_TO_SET, key_problems
from bench.model.account import ModelKey
from bench.model.errors import NotReady


def read_model_key(agent: Adapter, variables: Mapping[str, str]) -> ModelKey:
    """The first of the agent's kinds of key that is set. Raises NotReady if none is usable."""
    for credential in agent.credentials:
        if key := variables.get(credential.variable):
            if problems := key_problems(credential.variable, key):
                raise NotReady(*problems)
            return ModelKey(credential, key)
    names = " or ".join(credential.variable for credential in agent.credentials)
    raise NotReady(
        f"{names} is not set. {HOW_TO_SET} to a key for {agent.title}'s model (see docs/agents.md)."
    )
