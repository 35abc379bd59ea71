"""The commands for trying rankloop out."""

from pathlib import Path
from typing import Annotated

import typer

from rankloop_core.scratch import scratch_folder

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Option(help="Keep the config, logs and store in this new folder.")
    ] = None,
    searches: Annotated[int, typer.Option(min=500, max=100_000, help="Searches a day.")] = 6_000,
) -> None:
    """Run a few days of the loop on a simulated marketplace. Needs no file or network."""
    from rankloop_tasks.demo import demo

    with scratch_folder() as scratch:
        demo(folder or scratch, searches)
