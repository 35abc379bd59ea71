"""The `rankloop experiment` commands."""

from typing import Annotated, Literal

import typer

from rankloop.project import Project
from rankloop_tasks.cli import options
from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, By, ConfigFile, Reason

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
    experiment = Project.open(config).experiment
    started = experiment.start(challenger, share=share, kind=kind, reason=reason, by=by)
    options.report(started, as_json)


@app.command()
def report(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the running or the last experiment. It may be read as often as you like."""
    options.report(Project.open(config).experiment.report(), as_json)


@app.command()
def stop(
    promote: Annotated[bool, typer.Option("--promote", help="Make the challenger live.")] = False,
    challenger: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Refuse to end another's experiment.")
    ] = None,
    reason: Reason = "Stopped by hand.",
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """End the experiment. The challenger is withdrawn, unless it is promoted."""
    experiment = Project.open(config).experiment
    stopped = experiment.stop(promote=promote, challenger=challenger, reason=reason, by=by)
    options.report(stopped, as_json)


@app.command()
def decide(config: ConfigFile = DEFAULT_CONFIG, by: By = "", as_json: AsJson = False) -> None:
    """Make the rollout's decision now: widen, promote, withdraw, roll back or wait."""
    options.report(Project.open(config).experiment.decide(by=by), as_json)
