"""The options that commands share, and how a command reports."""

import getpass
import re
import socket
from datetime import date
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from rankloop_core.config import Config, load_config
from rankloop_core.store import Store, open_store

DEFAULT_CONFIG = Path("rankloop.toml")


def parse_day(text: str) -> date:
    if not re.fullmatch(r"(199|2[01]\d)\d-\d\d-\d\d", text):
        raise typer.BadParameter(f"{text} is not a day such as 2026-03-04.")
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise typer.BadParameter(f"{text} is not a day: {error}.") from None


def _reason(text: str) -> str:
    if not 0 < len(text.strip()) <= 1000:
        raise typer.BadParameter("Say why, in up to 1,000 characters. It is kept in the history.")
    return text.strip()


def _actor(name: str | None) -> str:
    return name or f"{getpass.getuser()}@{socket.gethostname()}"


ConfigFile = Annotated[
    Path, typer.Option("--config", envvar="RANKLOOP_CONFIG", metavar="FILE", help="The config.")
]
Day = Annotated[
    date, typer.Option(parser=parse_day, metavar="YYYY-MM-DD", help="The last UTC day to read.")
]
AnyDay = Annotated[date, typer.Option(parser=parse_day, metavar="YYYY-MM-DD", help="A UTC day.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Reason = Annotated[str, typer.Option(callback=_reason, help="Why, for the history.")]
By = Annotated[
    str, typer.Option(callback=_actor, help="Who, for the history.", show_default="user@host")
]


def opened(config_file: Path) -> tuple[Store, Config]:
    config = load_config(config_file)
    return open_store(config.store), config


def report(result: BaseModel, as_json: bool) -> None:
    print(result.model_dump_json() if as_json else result)
