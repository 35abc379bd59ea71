"""The commands of the optional signals."""

import typer

from rankloop.project import Project
from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Day, report

app = typer.Typer()


@app.command()
def coview(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """After extract: fit and check the listing vectors that the run lacks."""
    report(Project.open(config).stages.coview(day), as_json)


@app.command()
def history(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Before build: work out the features that come from earlier clicks and bookings."""
    report(Project.open(config).stages.history(day), as_json)


@app.command()
def rates(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """After check: publish the rate tables that hosts need for the next two days."""
    report(Project.open(config).stages.rates(day), as_json)


@app.command()
def price(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """After check: suggest prices, and publish them if they pass their gate."""
    report(Project.open(config).stages.price(day), as_json)
