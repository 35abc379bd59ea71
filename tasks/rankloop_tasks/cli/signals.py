"""The commands of the optional signals. Each imports its stage when called."""

import typer

from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Day, opened, report
from rankloop_tasks.frozen_run import frozen_run

app = typer.Typer()


@app.command()
def coview(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """After extract: fit and check the listing vectors that the run lacks."""
    store, settings = opened(config)
    from rankloop_tasks.stages.coview import coview

    report(coview(store, frozen_run(store, settings, day)), as_json)


@app.command()
def history(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Before build: work out the features that come from earlier clicks and bookings."""
    store, settings = opened(config)
    from rankloop_tasks.stages.history import history

    report(history(store, frozen_run(store, settings, day)), as_json)


@app.command()
def rates(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """After check: publish the rate tables that hosts need for the next two days."""
    store, settings = opened(config)
    from rankloop_tasks.stages.rates import rates

    report(rates(store, frozen_run(store, settings, day)), as_json)


@app.command()
def price(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """After check: suggest prices, and publish them if they pass their gate."""
    store, settings = opened(config)
    from rankloop_tasks.stages.price import price

    report(price(store, frozen_run(store, settings, day)), as_json)
