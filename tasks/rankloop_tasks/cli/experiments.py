"""The `rankloop experiment` commands."""

from typing import Annotated, Literal

import typer

from rankloop_tasks.cli import options
from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, By, ConfigFile, Reason, opened
from rankloop_tasks.commands.status import status

app = typer.Typer(
    help="Compare a challenger with the live model on real guests.", no_args_is_help=True
)


@app.command()
def start(
    challenger: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION",
            help='A model, "engine" or "formula".',
            show_default="the last candidate",
        ),
    ] = None,
    share: Annotated[float | None, typer.Option(help="Of guests.", show_default="0.5")] = None,
    kind: Annotated[Literal["ab", "interleave"] | None, typer.Option(show_default="ab")] = None,
    reason: Reason = "Started by hand.",
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Have hosts serve a challenger to a share of guests. Pushes wait until it ends."""
    store, settings = opened(config)
    from rankloop_tasks.commands.experiment import start

    start(store, settings, challenger, share, kind, reason, by)
    options.report(status(store), as_json)


@app.command()
def report(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the running or the last experiment. It may be read as often as you like."""
    store, settings = opened(config)
    from rankloop_tasks.commands.experiment import report

    options.report(report(store, settings), as_json)


@app.command()
def stop(
    promote: Annotated[bool, typer.Option("--promote", help="Make the challenger live.")] = False,
    reason: Reason = "Stopped by hand.",
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """End the experiment. The challenger is withdrawn, unless it is promoted."""
    store, settings = opened(config)
    from rankloop_tasks.commands.experiment import stop

    stop(store, settings, promote, reason, by)
    options.report(status(store), as_json)


@app.command()
def decide(config: ConfigFile = DEFAULT_CONFIG, by: By = "", as_json: AsJson = False) -> None:
    """Make the rollout's decision now: widen, promote, withdraw, roll back or wait."""
    store, settings = opened(config)
    from rankloop_tasks.commands.experiment import decide

    options.report(decide(store, settings, by), as_json)
