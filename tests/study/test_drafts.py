"""A study that is no rehearsal needs frozen rules, and the refusal says how to get them."""

import json
import re

from tests.study.helpers import cli


def test_the_refusal_gives_one_command_that_freezes_every_draft(repo):
    for name in ("2.9.0", "resend", "loops"):
        cli(repo, "protocol", "new", name)
    draft = repo.catalog.provider("loops").path
    settled = draft.read_text()
    draft.write_text(json.dumps(json.loads(settled) | {"undecided": ["Is this the right host?"]}))
    plan = "plan", "winter", "resend", "loops", "nylas", "--lab", "--protocol", "2.9.0"

    refusal = cli(repo, *plan, status=1).stderr

    assert f"{draft} cannot be frozen yet" in refusal
    [command] = re.findall("`bench (protocol freeze .*?)`", refusal)
    draft.write_text(settled)
    assert cli(repo, *command.split()).stdout.count("Froze") == 3
    cli(repo, *plan)


def test_an_open_job_is_frozen_with_a_server(repo):
    cli(repo, "protocol", "new", "acme/close/1.0.0")
    plan = "plan", "winter", "--protocol", "acme/close/1.0.0", "--server", "http://127.0.0.1:1"
    assert "`bench protocol freeze acme/close/1.0.0 acme/1 --server URL`" in cli(repo, *plan, status=1).stderr
