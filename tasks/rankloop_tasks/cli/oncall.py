"""The commands that show and fix what is live."""

from datetime import datetime
from typing import Annotated

import typer

from rankloop.project import Project
from rankloop_tasks.cli.options import (
    DEFAULT_CONFIG,
    AnyDay,
    AsJson,
    By,
    ConfigFile,
    Day,
    Reason,
    report,
)

app = typer.Typer()

_FEATURE = "A feature, a snapshot's column, or traffic, bookings, scores or listings."

Request = Annotated[
    str | None, typer.Option(metavar="ID", help="An idempotency key: a repeat does nothing.")
]
AskedAt = Annotated[
    datetime | None,
    typer.Option(
        metavar="TIME",
        parser=datetime.fromisoformat,
        help="Refuse if there was a promotion or a rollback after this ISO time.",
    ),
]


@app.command()
def status(
    recent: Annotated[
        bool, typer.Option("--recent", help="With --json: only the last moves, not the whole log.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Say whether all is well. Show the live model, the hosts and the pointer log."""
    report(Project.open(config).status(whole_log=as_json and not recent), as_json)


@app.command()
def rollback(
    reason: Reason,
    to: Annotated[
        str | None, typer.Option(metavar="VERSION", help='A model that was live, or "engine".')
    ] = None,
    from_: Annotated[
        str | None, typer.Option("--from", metavar="VERSION", help="The live model that is to go.")
    ] = None,
    request: Request = None,
    asked_at: AskedAt = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Go back to the model before, and pause promotion until resume."""
    project = Project.open(config)
    after = project.rollback(reason, to=to, from_=from_, by=by, request=request, asked_at=asked_at)
    report(after, as_json, after.after_a_move)


@app.command()
def resume(
    reason: Reason,
    request: Request = None,
    asked_at: AskedAt = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Allow promotion again after a rollback."""
    after = Project.open(config).resume(reason, by=by, request=request, asked_at=asked_at)
    report(after, as_json, after.after_a_move)


@app.command()
def override(
    day: Day,
    reason: Reason,
    as_reference: Annotated[
        bool, typer.Option("--as-reference", help="Hold later models to this one, too.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Make a day's candidate live, though the gate held or rejected it."""
    report(Project.open(config).override(day, reason, as_reference=as_reference, by=by), as_json)


@app.command()
def exclude(
    day: AnyDay,
    reason: Reason,
    undo: Annotated[bool, typer.Option("--undo", help="Use the day again.")] = False,
    request: Request = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Leave a bad day out of every stage from now on."""
    report(Project.open(config).exclude(day, reason, undo=undo, by=by, request=request), as_json)


@app.command()
def accept(
    feature: Annotated[str, typer.Option(metavar="NAME", help=_FEATURE)],
    since: AnyDay,
    reason: Reason,
    market: Annotated[
        str | None, typer.Option(metavar="NAME", help="If only one market has changed.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take that acceptance back.")] = False,
    request: Request = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Accept a real change in the data: the checks learn a new baseline from that day."""
    project = Project.open(config)
    made = project.accept(feature, since, reason, market=market, undo=undo, by=by, request=request)
    report(made, as_json)
