"""The commands that score with a model, or judge scores."""

import os
import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import typer

from rankloop.project import Project
from rankloop_core.config import load_config
from rankloop_core.config.logs import Notation
from rankloop_core.config.model import KINDS
from rankloop_deploy.jar import jar_command
from rankloop_tasks.cli.options import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigFile,
    Day,
    parse_day,
    report,
)

app = typer.Typer()


def _writable(file: Path | None) -> Path | None:
    """Said before the work, and not minutes later."""
    folder = file.parent if file else Path()
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise typer.BadParameter(f"{folder.absolute()} is no folder that can be written in.")
    return file


Table = Annotated[Path, typer.Argument(help="CSV, Parquet or JSON Lines.")]
Version = Annotated[str | None, typer.Option(metavar="VERSION", show_default="live")]
Page = Annotated[
    Path | None,
    typer.Option(
        callback=_writable,
        dir_okay=False,
        metavar="FILE",
        help="The page to write.",
        show_default="in this folder",
    ),
]


@app.command()
def serve(
    port: Annotated[
        int | None, typer.Option(help="0 picks a free one.", show_default="8080")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="Others need RANKLOOP_TOKEN.", show_default="127.0.0.1")
    ] = None,
    spool: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where events wait to be shipped.")
    ] = None,
    simulated_clock: Annotated[
        bool, typer.Option("--simulated-clock", help="Let callers set the time. For simulations.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Start a scorer host, which serves the live model and follows the registry."""
    settings = load_config(config)
    command = jar_command(
        "serve",
        f"--config={config}",
        f"--store={settings.store}",
        f"--host={host or settings.serve.host}",
        f"--port={settings.serve.port if port is None else port}",
        *([f"--spool={spool}"] if spool else []),
        *(["--simulated-clock"] if simulated_clock else []),
    )
    os.execv(command[0], command)  # so that signals reach the host itself


@app.command()
def publish(file: Table, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Publish a table of listings as the snapshot that hosts search."""
    report(Project.open(config).publish(file), as_json)


@app.command()
def score(
    file: Table,
    model: Version = None,
    runtime: Literal["java", "keras"] = "java",
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print search,listing,score as CSV for each row of a file, in its order."""
    project = Project.open(config)
    from rankloop_tasks.commands.score import score

    score(project.store, project.config, file, model, runtime, sys.stdout.buffer)


@app.command()
def evaluate(
    file: Table,
    search: Annotated[str, typer.Option(metavar="COLUMN", help="The search's id.")],
    grade: Annotated[str, typer.Option(metavar="COLUMN", help="0 or more; higher is better.")],
    score: Annotated[str, typer.Option(metavar="COLUMN", help="Higher ranks first.")],
    k: Annotated[int | None, typer.Option("--k", min=1, show_default="the whole list")] = None,
    gain: Literal["exponential", "linear"] = "exponential",
    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8",
    decimal_mark: Literal[".", ","] | None = None,
    as_json: AsJson = False,
) -> None:
    """Print the mean NDCG of a file of grades and scores. Needs no config."""
    from rankloop_tasks.commands.evaluate import evaluate

    notation = Notation(encoding=encoding, decimal_mark=decimal_mark)
    report(evaluate(file, search, grade, score, k, gain, notation), as_json)


@app.command(context_settings={"allow_extra_args": True})
def compare(
    context: typer.Context,
    day: Day,
    kinds: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND...", help=", ".join(KINDS) + ".", show_default="all"),
    ] = None,
    out: Page = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Train several kinds of model on one split, and compare them. Promotes nothing."""
    project = Project.open(config)
    from rankloop_tasks.commands.compare import compare

    report(
        compare(project.store, project.config, day, [*(kinds or ()), *context.args], out), as_json
    )


@app.command()
def explain(
    model: Version = None,
    day: Annotated[
        date | None,
        typer.Option(
            parser=parse_day,
            metavar="YYYY-MM-DD",
            help="The run whose holdout is used.",
            show_default="the model's own",
        ),
    ] = None,
    city: Annotated[str | None, typer.Option(help="To map.", show_default="the busiest")] = None,
    out: Page = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Write a page of what a model does with each feature, and what it seems to ignore."""
    project = Project.open(config)
    from rankloop_tasks.commands.explain import explain_model

    report(explain_model(project.store, model, day, city, out), as_json)
