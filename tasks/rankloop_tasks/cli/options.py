"""The options that commands share, and how a command reports."""

import json
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from datetime import date
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from pydantic import BaseModel

from rankloop.arguments import actor_of, day_of, reason_of
from rankloop_core.disk import writing_to
from rankloop_core.errors import UsageError
from rankloop_core.frames import framed

T = TypeVar("T")

DEFAULT_CONFIG = Path("rankloop.toml")

FRAME: ContextVar[str | None] = ContextVar("frame", default=None)
"""The token with which the caller wants the JSON object framed."""


def parse_day(text: str) -> date:
    return _parameter(day_of, text)


def _reason(text: str) -> str:
    return _parameter(reason_of, text)


def _parameter(read: Callable[[str], T], text: str) -> T:
    """So that Typer names the option."""
    try:
        return read(text)
    except UsageError as error:
        raise typer.BadParameter(str(error)) from None


ConfigFile = Annotated[
    Path, typer.Option("--config", envvar="RANKLOOP_CONFIG", metavar="FILE", help="The config.")
]
Day = Annotated[
    date, typer.Option(parser=parse_day, metavar="YYYY-MM-DD", help="The last UTC day to read.")
]
AnyDay = Annotated[date, typer.Option(parser=parse_day, metavar="YYYY-MM-DD", help="A UTC day.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Reason = Annotated[str, typer.Option(callback=_reason, help="Why, for the record.")]
By = Annotated[
    str, typer.Option(callback=actor_of, help="Who, for the record.", show_default="user@host")
]


def report(result: BaseModel, as_json: bool, words: str | None = None, /, **more: object) -> None:
    """Print a command's result, in other `words` than its own if given.

    `more` are further fields of its JSON object. A framed one has the words too, for a task's log.
    """
    if as_json:
        message = {"message": words or str(result)} if FRAME.get() else {}
        print_json(json.loads(result.model_dump_json()) | more | message)
    else:
        _print(words or str(result))


def print_json(result: Mapping[str, object]) -> None:
    """The one way in which `--json` prints, whether the command succeeded or failed."""
    token = FRAME.get()
    for line in framed(result, token) if token else [json.dumps(result)]:
        _print(line)


def _print(line: str) -> None:
    with writing_to("standard output"):
        print(f"{line}\n", end="", flush=True)  # one write, which no other process can split
