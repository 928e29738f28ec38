import json
from dataclasses import replace
from unittest.mock import Mock

import pytest
from docker.errors import APIError, ImageNotFound

from bench.agents import adapter
from bench.attempt.sandboxes import recipe_for
from bench.sandbox import image
from bench.sandbox.docker import DockerFactory
from bench.sandbox.engine import connect
from bench.sandbox.image import Recipe, build_image, ensure_image
from tests.sandbox.commands import printed

ID, OTHER = "sha256:" + "a" * 64, "sha256:" + "b" * 64
TOOLS = frozenset({"curl", "ps", "jq", "ripgrep", "git-identity"})
WHICH = "for p in curl ps jq rg git; do command -v $p >/dev/null && echo $p; done; git config user.name"


def output_in(repo, recipe, script, gateway_port=None):
    client = connect()
    factory = DockerFactory(client, ensure_image(client, recipe, print), "image-test")
    with factory.open("image", repo.catalog.protocol().spec.limits, gateway_port) as sandbox:
        output = printed(sandbox, "sh", "-c", script)
    factory.settle()
    return output.split()


@pytest.fixture
def broken_helper(tmp_path, monkeypatch):
    helpers = {"registry.invalid": "missing", "https://index.docker.io/v1/": "missing"}
    (tmp_path / "config.json").write_text(json.dumps({"credHelpers": helpers}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))


def test_an_earlier_releases_image_is_not_reused_and_every_addition_changes_the_tag(monkeypatch):
    monkeypatch.setenv("BENCH_BASE_IMAGE", "agent-bench-stand-in:node22-slim")
    plain, released = Recipe("script", None, "node:22-bookworm-slim"), "agent-bench/script:a0444031efe0"
    assert plain.tag != released
    changes = [
        {"tools": TOOLS},
        {"tools": {"jq"}},
        {"python_package": "a==1"},
        {"python_package": "a==2"},
        {},
    ]
    assert len({replace(plain, **change).tag for change in changes}) == len(changes)


@pytest.mark.docker
def test_an_image_has_tools_only_if_they_are_asked_for(repo):
    plain = recipe_for(repo.catalog.protocol("2.0.0").spec, None)
    assert output_in(repo, plain, WHICH) == ["git"]
    assert output_in(repo, replace(plain, tools=TOOLS), WHICH) == ["curl", "ps", "jq", "rg", "git", "Agent"]


@pytest.mark.docker
def test_for_a_cli_names_resolve_to_a_public_address_that_is_the_containers_own(repo):
    look = """
        node -e 'dns.promises.lookup("docs.invalid", { all: true }).then((all) => {
          const { address } = all[0], own = Object.values(os.networkInterfaces()).flat();
          console.log(all.length, own.find((each) => each.address === address).cidr);
        })'
        grep CapBnd /proc/self/status; tail -n +2 /proc/net/route | wc -l
    """
    recipe = recipe_for(repo.catalog.protocol("2.0.0").spec, adapter("gemini"))
    assert output_in(repo, recipe, look, gateway_port=9) == ["1", "11.0.0.2/32", "CapBnd:", "0" * 16, "0"]


@pytest.mark.docker
def test_a_broken_credential_helper_does_not_stop_a_build(repo, broken_helper):
    recipe = recipe_for(repo.catalog.protocol("2.0.0").spec, None)
    assert build_image(connect(), recipe, print).node_version.startswith("v22.")


@pytest.mark.filterwarnings("ignore:docker-credential-missing")
def test_a_broken_credential_helper_is_named_and_the_base_is_pulled_without_a_login(broken_helper):
    client, said = Mock(), []
    client.inspect_image.side_effect = [ImageNotFound(""), {"Id": ID, "RepoDigests": [f"node@{ID}"]}]
    assert image._base_digest(client, "node:22", said.append) == f"node@{ID}"
    client.pull.assert_called_once_with("node:22", auth_config={})
    assert "credential helper failed" in said[-1]


@pytest.mark.parametrize(
    ("digests", "is_served", "pinned"),
    [
        ([], False, None),
        ([f"base@{OTHER}"], False, f"base@{OTHER}"),
        ([f"base@{ID}"], False, None),
        ([f"base@{ID}"], True, f"base@{ID}"),
    ],
    ids=["imported", "pulled", "imported under containerd", "pulled under containerd"],
)
def test_only_an_image_from_a_registry_is_pinned(tmp_path, monkeypatch, digests, is_served, pinned):
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    client = Mock()
    client.inspect_image.return_value = {"Id": ID, "RepoDigests": digests}
    client.inspect_distribution.side_effect = None if is_served else APIError("denied")
    assert image._base_digest(client, "base:1", print) == pinned
