"""The commands that delete data."""

from pathlib import Path
from typing import Annotated

import typer

from rankloop.project import Project
from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, By, ConfigFile, Reason, report

app = typer.Typer()


@app.command()
def prune(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Delete old datasets, models, reports and logs, as the retention settings allow."""
    report(Project.open(config).prune(), as_json)


@app.command()
def erase(
    reason: Reason,
    guest: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="It may be given several times.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="An id on each line, or a table.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the ids, if the file is a table.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Take guests out of the store and out of Redis, for good."""
    project = Project.open(config)
    report(project.erase(guest or (), reason=reason, file=file, column=column, by=by), as_json)
