"""The commands that show and fix what is live."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from rankloop.project import Project
from rankloop_core.errors import UsageError
from rankloop_core.records.decisions import (
    Acceptance,
    Acceptances,
    checked_name,
    refused_changes,
)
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


@app.command()
def status(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show the live model, the hosts and the log of promotions and rollbacks."""
    report(Project.open(config).status(), as_json)


@app.command()
def rollback(
    reason: Reason,
    to: Annotated[
        str | None, typer.Option(metavar="VERSION", help='A model that was live, or "engine".')
    ] = None,
    request: Request = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Go back to the model before, and pause promotion until resume."""
    report(Project.open(config).rollback(reason, to=to, by=by, request=request), as_json)


@app.command()
def resume(
    reason: Reason,
    request: Request = None,
    config: ConfigFile = DEFAULT_CONFIG,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Allow promotion again after a rollback."""
    report(Project.open(config).resume(reason, by=by, request=request), as_json)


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
    store, settings = project.store, project.config
    market = (market or "").strip() or None
    changes = refused_changes(store, feature, market, since)  # of a snapshot, if it is about one
    if market and not changes and not settings.logs.columns.market:
        raise UsageError("The config has no logs.columns.market. Leave --market out.")
    acceptance = Acceptance(
        feature=changes[0].feature if changes else checked_name(settings, feature),
        snapshot_changes=changes,
        market=market,
        since=since,
        accepted=not undo,
        reason=reason,
        by=by,
        at=datetime.now(UTC),
        request=request,
    )
    Acceptances.append(store, acceptance)
    report(acceptance, as_json)


@app.command()
def prune(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Delete old datasets and models, as the retention settings allow."""
    report(Project.open(config).prune(), as_json)
