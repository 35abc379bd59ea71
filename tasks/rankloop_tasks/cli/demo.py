"""The `rankloop demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from rankloop_core.errors import UsageError

app = typer.Typer()

_PAGE_PORT = 8000


@app.command()
def demo(
    more: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", hidden=True)] = None,
    folder: Annotated[
        Path, typer.Option(help="Each run keeps its config, store and report in a new folder here.")
    ] = Path("rankloop-demo"),
    searches: Annotated[int, typer.Option(min=500, max=100_000, help="Searches a day.")] = 2_500,
    listings: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Real listings from Inside Airbnb, a file a city."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then keep a search page up.")] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The page's. 0 picks a free one.", show_default=str(_PAGE_PORT)
        ),
    ] = None,
) -> None:
    """Run the closed loop on a simulated marketplace. Needs no file or network."""
    # An option takes one value, so the rest of `--listings *.csv.gz` arrives as arguments.
    if more and not listings:
        raise UsageError(f"Unexpected {more[0]}. Name files of listings after --listings.")
    if port is not None and not serve:
        raise UsageError("--port is for the search page. Add --serve.")
    from rankloop_demo.command import demo

    if serve and port is None:
        port = _PAGE_PORT
    demo(folder, searches, [*(listings or []), *(more or [])], port)
