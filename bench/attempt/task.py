"""What the agent is given for its task."""

from bench.model.account import Account
from bench.model.protocol import Protocol
from bench.model.provider import Provider


def task_variables(protocol: Protocol, provider: Provider, account: Account, run_id: str) -> dict[str, str]:
    """What the prompt says is in the environment."""
    variables = {provider.credential.variable: account.key}
    if not protocol.rules.gives_account:
        return variables
    return variables | {
        **account.values,
        "BENCH_RUN_ID": run_id,
        "BENCH_RECIPIENT": account.recipient,
        "BENCH_SENDER": account.sender or "",
        "BENCH_SUBJECT": protocol.subject(run_id),
    }
