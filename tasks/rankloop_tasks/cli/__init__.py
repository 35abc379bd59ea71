"""The `rankloop` command."""

import atexit
import gc
import logging
import sys

import typer

from rankloop_core import frames
from rankloop_core.disk import writing_to
from rankloop_tasks.cli import (
    airflow,
    demo,
    experiments,
    onboarding,
    oncall,
    privacy,
    ranking,
    signals,
    stages,
)
from rankloop_tasks.cli.failures import InterruptedCommandError, explained, fail
from rankloop_tasks.cli.options import FRAME

app = typer.Typer(
    help="A marketplace search ranker that retrains itself every day.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which can be secrets
)
for panel, group in [
    ("Getting started", demo),
    ("Getting started", onboarding),
    ("The daily loop", stages),
    ("Signals", signals),
    ("Airflow", airflow),
    ("Ranking", ranking),
    ("On call", oncall),
    ("Retention and erasure", privacy),
]:
    for command in group.app.registered_commands:
        if not isinstance(command.rich_help_panel, str):
            command.rich_help_panel = panel
        app.registered_commands.append(command)
app.add_typer(experiments.app, name="experiment", rich_help_panel="Ranking")

_LOGGING_PACKAGES = ("rankloop", "rankloop_core", "rankloop_demo", "rankloop_deploy",
                     "rankloop_ingest", "rankloop_model", "rankloop_tasks",
                     "rankloop_validation")  # fmt: skip


def main() -> None:
    """Run the command line. With `--json` it prints one object, however the command ends."""
    atexit.register(gc.freeze)  # the last collection would walk every object, to free nothing
    gc.set_threshold(20_000, 100)  # at Python's own, collecting takes seconds of the imports
    _log_to_standard_error()
    arguments = sys.argv[1:]
    if arguments[-2:-1] == ["--json"] and arguments[-1].startswith(frames.OPTION):
        FRAME.set(arguments.pop().removeprefix(frames.OPTION))
    as_json = "--json" in arguments
    try:
        with writing_to("the command's output"):
            # In standalone mode Typer reports a wrong call itself, and only to people.
            status = app(arguments, standalone_mode=not as_json)
    except Exception as error:
        fail(explained(error), as_json)
    if status == InterruptedCommandError.exit_status:
        fail(InterruptedCommandError("The command was interrupted."), as_json)
    sys.exit(status)


def _log_to_standard_error() -> None:
    """Our own progress only. Libraries' debug logs can hold credentials."""
    handler = logging.StreamHandler()
    for package in _LOGGING_PACKAGES:
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
