"""The commands that take a team from its own logs to a config that runs."""

import json
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rankloop.project import Project
from rankloop_core.config.logs import Notation
from rankloop_core.config.operations import MAX_LOG_DAYS
from rankloop_core.config.schema import config_schema
from rankloop_core.errors import UsageError
from rankloop_tasks.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    By,
    ConfigFile,
    Reason,
    report,
)

app = typer.Typer()


def _column(what: str) -> Any:
    return typer.Option(metavar="COLUMN", help=what, rich_help_panel="Where it cannot tell")


def _notation(what: str) -> Any:
    return typer.Option(help=what, rich_help_panel="Where it cannot tell")


@app.command()
def init(
    logs: Annotated[
        str, typer.Argument(metavar="LOGS", help="A file, a folder, a quoted glob or a table.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The config.")] = DEFAULT_CONFIG,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the config.")] = False,
    listings: Annotated[
        str | None, typer.Option(metavar="PATH", help="A separate table of listings.")
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="SQL", help="If LOGS is a postgresql:// database.")
    ] = None,
    log_days: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_LOG_DAYS, metavar="DAYS", help="To keep logs; 0 for ever."),
    ] = None,
    search: Annotated[str | None, _column("The search's id.")] = None,
    time: Annotated[str | None, _column("The search's time.")] = None,
    listing: Annotated[str | None, _column("The listing's id.")] = None,
    booked: Annotated[str | None, _column('Whether it was booked; "" for none.')] = None,
    clicked: Annotated[str | None, _column('Whether it was clicked; "" for none.')] = None,
    position: Annotated[str | None, _column("Its place on the page.")] = None,
    guest: Annotated[str | None, _column("Who searched.")] = None,
    randomised: Annotated[str | None, _column("Whether the order was random.")] = None,
    market: Annotated[str | None, _column("The geography to slice by.")] = None,
    price: Annotated[str | None, _column("The price shown.")] = None,
    score: Annotated[str | None, _column("The score that ordered the page.")] = None,
    listings_time: Annotated[str | None, _column("From when a row of --listings holds.")] = None,
    time_format: Annotated[str | None, _notation("Such as %d/%m/%Y.")] = None,
    listings_time_format: Annotated[str | None, _notation("The same, of --listings.")] = None,
    clicks_time_format: Annotated[str | None, _notation("The same, of the clicks.")] = None,
    bookings_time_format: Annotated[str | None, _notation("The same, of the bookings.")] = None,
    encoding: Annotated[Literal["utf-8", "utf-16", "latin-1"], _notation("Of CSV.")] = "utf-8",
    decimal_mark: Annotated[Literal[".", ","] | None, _notation("Of CSV.")] = None,
    listings_decimal_mark: Annotated[Literal[".", ","] | None, _notation("Of --listings.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read a sample of your logs, and write a commented config that runs."""
    if out.exists() and not force:
        raise UsageError(f"{out} exists. Name another with --out, or overwrite it with --force.")
    from rankloop_ingest.guesses.reading import Request
    from rankloop_tasks.commands.init import init

    roles = {"search": search, "time": time, "listing": listing, "booked": booked,
             "clicked": clicked, "position": position, "guest": guest, "randomised": randomised,
             "market": market, "price": price, "score": score}  # fmt: skip
    given = {role: name for role, name in roles.items() if name is not None}
    notation = Notation(encoding=encoding, decimal_mark=decimal_mark, time_format=time_format)
    of_listings = Notation(
        encoding=encoding, decimal_mark=listings_decimal_mark, time_format=listings_time_format
    )
    formats = {"clicks": clicks_time_format, "bookings": bookings_time_format}
    request = Request(
        logs, out, given, notation, listings, listings_time, of_listings, formats, query
    )
    report(init(request, _ask, lambda: _log_days(log_days)), as_json)


def _log_days(given: int | None) -> int | None:
    """With nobody to ask, nothing is ever deleted."""
    while given is None and _has_terminal():
        answer = typer.prompt(
            "The store keeps a copy of guests' logs, which may become the only one. After how many "
            "days is it to be deleted? 0 keeps it for ever.\n--log-days",
            default=0,
            err=True,
        )
        given = answer if 0 <= answer <= MAX_LOG_DAYS else None
    return given or None


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def _ask(question: str, option: str, likely: Sequence[str]) -> str:
    hint = f" It could be: {', '.join(likely[:12])}." if likely else ""
    if not _has_terminal():
        raise UsageError(f"{question}{hint} Give it with {option}.")
    return str(typer.prompt(f"{question}{hint}\n{option}", err=True))


@app.command()
def doctor(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Try the config, the logs, the store, Java and the GPU, and say what to fix."""
    from rankloop_tasks.commands.doctor import doctor

    diagnosis = doctor(config, datetime.now(UTC).date())
    if diagnosis.ok or not as_json:
        report(diagnosis, as_json)
    diagnosis.raise_first_failure()


@app.command(rich_help_panel="On call")
def drop_file(
    name: Annotated[str, typer.Argument(metavar="FILE", help='As "extract" lists it under gone.')],
    reason: Reason,
    undo: Annotated[bool, typer.Option("--undo", help="Use its rows again.")] = False,
    by: By = "",
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Stop using the stored rows of a log file that is gone."""
    project = Project.open(config)
    from rankloop_tasks.commands.drop_file import drop_file

    now = datetime.now(UTC)
    report(
        drop_file(project.store, project.config, name, undo=undo, reason=reason, by=by, at=now),
        as_json,
    )


@app.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    print(json.dumps(config_schema(), indent=2))
