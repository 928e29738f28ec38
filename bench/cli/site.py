import errno
from pathlib import Path

import click

from bench.cli.common import collect_garbage_less_often, repository, say, tell
from bench.cli.option import option
from bench.model.errors import BenchError

preview_option = option(
    "--preview", is_flag=True, help="Rank rehearsed studies too, and mark every page as simulated."
)


@click.group()
def site() -> None:
    """Build or preview the site."""


@site.command()
@option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty folder, or a site built before. By default site/ in the repository.",
)
@preview_option
def build(out: Path | None, preview: bool) -> None:
    """Build the site from the repository's data and docs.

    A build that fails leaves the previous site in place.
    """
    collect_garbage_less_often()
    from site_gen.build import build_site

    found = repository()
    out = (out or found.root / "site").resolve()
    for warning in build_site(found, out, preview=preview):
        tell(f"Warning: {warning}")
    say(f"Built the site. Open {out / 'index.html'}")


@site.command()
@option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="On 127.0.0.1.")
@preview_option
def serve(port: int, preview: bool) -> None:
    """Serve the site on this machine, building it again whenever the data or a page changes."""
    from site_gen.build import serve_site

    try:
        serve_site(repository(), port, preview=preview)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise BenchError(f"Port {port} is in use. Choose another with --port.") from error
