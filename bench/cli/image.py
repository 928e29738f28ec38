"""`bench image`."""

import click

from bench.cli.common import repository, say, tell


@click.group()
def image() -> None:
    """Build the sandbox's image."""


@image.command()
@click.option("--agent", metavar="NAME", help="An agent CLI, or `script`. By default the one in bench.toml.")
@click.option("--protocol", metavar="VERSION", help="Whose base image and tools it has.")
def build(agent: str | None, protocol: str | None) -> None:
    """Build the image for an agent.

    BENCH_BASE_IMAGE replaces the protocol's base image, and every bundle made with it says so.
    """
    from bench.attempt.sandboxes import recipe_for
    from bench.sandbox.engine import connect
    from bench.sandbox.image import build_image
    from bench.study.plan import find_cli

    repo = repository()
    defaults = repo.settings.defaults
    recipe = recipe_for(
        repo.catalog.protocol(protocol or defaults.protocol).spec, find_cli(repo, agent or defaults.agent)
    )
    built = build_image(connect(), recipe, tell)
    base = built.base_digest or f"{recipe.base} (not pinned)"
    say(f"Built {recipe.tag} on {base}, with Node {built.node_version}.")
