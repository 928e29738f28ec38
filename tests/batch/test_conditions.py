import json
from collections import Counter

import pytest

from bench.archive.bundles import read_bundle
from bench.archive.conditions import read_condition
from bench.model.errors import BenchError
from tests.rehearsing import around_send, invoke, invoke_json, published_text, script_options

SKILL = "---\nname: acme\ndescription: How to send\n---\nUse the SDK.\n"
WHOLE = {
    "instructions.md": "Read the docs first.\n",
    "skills/acme/SKILL.md": SKILL,
    "mcp.json": json.dumps({"mcpServers": {"acme": {"command": "npx", "args": ["-y", "acme-mcp"]}}}),
    "docs/docs.acme.example/guide/send.md": "# The draft\n",
}
DRAFT = {
    "docs/docs.acme.example/guide/send.md": "# The draft\n",
    "docs/api.resend.com/llms.txt": "Draft index\n",
}


def write(repo, files, name="help", save=str.encode):
    for path, text in files.items():
        file = repo.conditions / name / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(save(text))


def test_the_hash_follows_the_content_and_not_how_it_was_saved(repo):
    write(repo, WHOLE)
    write(
        repo,
        WHOLE | {".DS_Store": "x"},
        "windows",
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    )
    plain = read_condition(repo, "help")
    assert plain.parts == ("instructions", "skills", "mcp", "docs")
    assert read_condition(repo, "conditions/Windows/").ref.sha256 == plain.ref.sha256
    for path, text in WHOLE.items():
        write(
            repo,
            WHOLE | {path: text.replace("SDK", "API").replace("-y", "-q").replace("r", "R", path[0] in "id")},
        )
        assert read_condition(repo, "help").ref != plain.ref


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"instruction.md": "x"}, "is no part of a condition"),
        ({"instructions.md": " \n"}, "gives the agent nothing"),
        ({"skills/acme/notes.md": "x"}, "has no SKILL.md"),
        ({"skills/other/SKILL.md": SKILL}, "`name: other`"),
        ({"skills/acme/SKILL.md": "Use the SDK."}, "must start with a YAML header"),
        ({"mcp.json": '{"mcpServers": {"a": {}}}'}, "either `command` or `url`"),
        ({"docs/guide/send.md": "x"}, "needs a host's name"),
        ({"docs/a.example/" + "d/" * 12 + "x.md": "x"}, "nested folders"),
    ],
)
def test_a_fault_in_the_folder_is_named(repo, files, words):
    write(repo, files)
    with pytest.raises(BenchError, match=words):
        read_condition(repo, "help")


def test_the_forms_that_vendors_publish_are_taken(repo):
    server = {"type": "streamable-http", "url": "https://a.example/mcp", "description": "Docs"}
    dated = SKILL.replace("name:", "updated: 2026-02-30\nname:")
    write(
        repo,
        {
            ".mcp.json": json.dumps({"$schema": "x", "mcpServers": {"a": server}}),
            "skills/acme/SKILL.md": dated,
        },
    )
    picture, hashes = repo.conditions / "help/skills/acme/logo.png", set()
    for content in (b"\x89PNG\r\n\x1a\n\0", b"\x89PNG\n\x1a\n\0"):
        picture.write_bytes(content)
        condition = read_condition(repo, "help")
        assert (condition.skills["acme"]["logo.png"], condition.servers["a"].url) == (content, server["url"])
        hashes.add(condition.ref.sha256)
    assert len(hashes) == 2


def test_a_condition_has_the_hash_that_stored_plans_hold(repo):
    write(repo, WHOLE)
    assert read_condition(repo, "help").ref.sha256.startswith("2e0988549ec087c9")


def test_a_link_is_not_followed(repo):
    write(repo, DRAFT)
    (repo.conditions / "help" / "instructions.md").symlink_to(repo.root / "bench.toml")
    with pytest.raises(BenchError, match="is a link"):
        read_condition(repo, "help")


def test_a_plan_shuffles_each_condition_with_the_baseline_and_freezes_it(repo, tmp_path):
    write(repo, DRAFT)
    write(repo, DRAFT, "more")
    options = [
        "--rehearse",
        "--agent",
        "script",
        "--condition",
        "help",
        "--condition",
        "more,none",
        "--repeat",
        "30",
    ]
    plan = invoke_json(repo, "plan", "trial", "resend", *options)
    arms = [planned.get("condition") for planned in plan["attempts"] if planned["repetition"]]
    assert Counter(arms) == {None: 30, "help": 30, "more": 30}
    assert len(set(arms[::3])) > 1
    write(repo, {"instructions.md": "More."})
    words = invoke(repo, "run", "--study", "trial", *script_options(tmp_path), status=1).stderr
    assert "changed after these attempts were planned" in words


def test_a_part_that_the_agent_cannot_take_is_refused_when_planning(repo):
    write(repo, WHOLE)
    plan = ["plan", "trial", "--rehearse", "--agent", "script", "--condition", "help"]
    assert "cannot take the mcp.json" in invoke(repo, *plan, status=1).stderr


READ = """
node -e '
(async () => {
  for (const address of [
    "https://docs.acme.example/guide/send?from=search",
    "http://docs.acme.example/guide/send/",
    "https://api.resend.com/llms.txt",
    "https://docs.acme.example/" + process.env.BENCH_RECIPIENT,
    "http://api.resend.com/llms.txt",
  ]) await fetch(address).then(async (r) => console.log("got", r.status, await r.text())).catch(() => {});
})()'
"""


@pytest.mark.parametrize("sandbox", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_a_draft_is_served_and_each_page_asked_for_is_recorded(repo, tmp_path, sandbox):
    write(repo, DRAFT)
    options = script_options(tmp_path, around_send(READ), sandbox)
    (result,) = invoke_json(repo, "run", "resend", "--condition", "help", *options)["attempts"]
    bundle = read_bundle(repo.runs / result["run_id"])
    assert result["outcome"] == "passed"
    assert (
        bundle.contents.stdout.count("got 200 # The draft") == 2
        and "got 200 Draft index" in bundle.contents.stdout
    )
    assert [(page.path, page.status, page.draft) for page in bundle.attempt.condition.pages] == [
        ("/guide/send", 200, True),
        ("/guide/send/", 200, True),
        ("/llms.txt", 200, True),
        ("/recipient@redacted.invalid", None, False),
    ]
    assert "@inbox-" not in published_text(bundle.path)
    invoke(repo, "verify")


@pytest.mark.slow
def test_the_baseline_has_no_draft_and_an_experiment_needs_no_sign_off(repo, tmp_path):
    write(repo, DRAFT)
    plan = [
        "trial",
        "resend",
        "--protocol",
        "2.0.0",
        "--rehearse",
        "--agent",
        "script",
        "--condition",
        "help",
    ]
    invoke(repo, "plan", *plan)
    run = ["run", "--study", "trial", "--shard", "1/3", *script_options(tmp_path, around_send(READ))]
    results = invoke_json(repo, *run)["attempts"]
    assert len(results) == 2
    for result in results:
        read_it = "The draft" in read_bundle(repo.runs / result["run_id"]).contents.stdout
        assert read_it == (result["condition"] is not None)
    invoke(repo, "verify")
