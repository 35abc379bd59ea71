"""The commands of the daily loop. Each imports its stage when called, so --help stays quick."""

from typing import Annotated, Literal

import typer

from rankloop_core.errors import RefusedError
from rankloop_core.pointer import read_pointer
from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, By, ConfigFile, Day, opened, report
from rankloop_tasks.frozen_run import frozen_run

app = typer.Typer()

Step = Annotated[Literal["files", "days", "datasets"], typer.Argument(help="What to spread.")]


@app.command()
def run(
    day: Day, config: ConfigFile = DEFAULT_CONFIG, by: By = "", as_json: AsJson = False
) -> None:
    """Run all six stages for a day, without Airflow."""
    store, settings = opened(config)
    from rankloop_tasks.run import run_day

    try:
        ran = run_day(store, settings, day, by)
    except RefusedError as error:
        live = read_pointer(store).live_version
        error.summary |= {
            "candidate": None,
            "verdict": "hold",
            "reasons": [str(error)],
            "live": live,
        }
        raise
    report(ran, as_json, refused=bool(ran.failures))


@app.command()
def extract(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """1. Read new logs into one partition a day, and freeze the run's inputs."""
    store, settings = opened(config)
    from rankloop_tasks.extract import extract

    report(extract(store, settings, day), as_json)


@app.command()
def build(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """2. Build the Protobuf dataset of each day that has none."""
    store, settings = opened(config)
    from rankloop_tasks.build import build

    report(build(store, frozen_run(store, settings, day)), as_json)


@app.command()
def check(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """3. Check the window's data. A failure exits with 3."""
    store, settings = opened(config)
    from rankloop_tasks.check import check

    checked = check(store, frozen_run(store, settings, day))
    report(checked, as_json, refused=not checked.passed)


@app.command()
def train(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """4. Train a candidate on the training days."""
    store, settings = opened(config)
    from rankloop_tasks.train import train

    report(train(store, frozen_run(store, settings, day)), as_json)


@app.command()
def gate(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """5. Judge the candidate against the live model: promote, reject or hold."""
    store, settings = opened(config)
    from rankloop_tasks.gate import gate

    report(gate(store, frozen_run(store, settings, day)), as_json)


@app.command()
def push(
    day: Day,
    config: ConfigFile = DEFAULT_CONFIG,
    approved: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Refuse any other candidate.")
    ] = None,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """6. Make the candidate live, if its verdict is promote."""
    store, settings = opened(config)
    from rankloop_tasks.push import push

    report(
        push(store, frozen_run(store, settings, day), by, approved, settings.experiment), as_json
    )


@app.command(rich_help_panel="For schedulers")
def plan(
    step: Step,
    day: Day,
    workers: Annotated[int, typer.Option(min=1, help="The most batches to make.")] = 8,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Deal the files, days or datasets that are pending into batches."""
    store, settings = opened(config)
    from rankloop_tasks.plans import plan

    report(plan(store, settings, day, step, workers), as_json)


@app.command(rich_help_panel="For schedulers")
def work(
    step: Step,
    day: Day,
    batch: Annotated[str, typer.Option(metavar="ID", help="From plan.")],
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Do one batch of a plan."""
    store, settings = opened(config)
    from rankloop_tasks.plans import work

    report(work(store, settings, day, step, batch), as_json)
