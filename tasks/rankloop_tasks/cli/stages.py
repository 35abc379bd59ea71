"""The commands of the daily loop. Each imports its stage when called, so --help stays quick."""

from typing import Annotated, Literal

import typer
from pydantic import BaseModel

from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Verdict
from rankloop_core.store import Store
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
        stopped = {"candidate": None, "verdict": "hold", "reasons": [str(error)], "live": live}
        error.summary = stopped | error.summary
        raise
    _with_page(ran, as_json, store, frozen_run(store, settings, day), ran.judged)


@app.command()
def extract(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """1. Read new logs into one partition a day, and freeze the run's inputs."""
    store, settings = opened(config)
    from rankloop_tasks.stages.extract import extract

    report(extract(store, settings, day), as_json)


@app.command()
def build(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """2. Build the Protobuf dataset of each day that has none."""
    store, settings = opened(config)
    from rankloop_tasks.stages.build import build

    report(build(store, frozen_run(store, settings, day)), as_json)


@app.command()
def check(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """3. Check the window's data. A failure exits with 3."""
    store, settings = opened(config)
    from rankloop_tasks.stages.check import check

    frozen = frozen_run(store, settings, day)
    if (checked := check(store, frozen)).passed:
        report(checked, as_json)
    else:
        _with_page(checked, as_json, store, frozen, None)


@app.command()
def train(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """4. Train a candidate on the training days."""
    store, settings = opened(config)
    from rankloop_tasks.stages.train import train

    report(train(store, frozen_run(store, settings, day)), as_json)


@app.command()
def gate(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """5. Judge the candidate against the live model: promote, reject or hold."""
    store, settings = opened(config)
    from rankloop_tasks.stages.gate import gate

    frozen = frozen_run(store, settings, day)
    verdict = gate(store, frozen)
    _with_page(verdict, as_json, store, frozen, verdict)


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
    """6. Make the candidate live, or try it on a few guests, as far as its verdict allows."""
    store, settings = opened(config)
    from rankloop_tasks.stages.push import push

    frozen = frozen_run(store, settings, day)
    pushed = push(store, settings, frozen, by, approved)
    if pushed.new_verdict:
        _with_page(pushed, as_json, store, frozen, pushed.new_verdict)
    else:
        report(pushed, as_json)


@app.command(rich_help_panel="For schedulers")
def plan(
    step: Step,
    day: Day,
    workers: Annotated[int, typer.Option(min=1, help="The most batches to make.")] = 8,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Split the files, days or datasets that are pending into batches."""
    store, settings = opened(config)
    from rankloop_tasks.commands.plans import plan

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
    from rankloop_tasks.commands.plans import work

    report(work(store, settings, day, step, batch), as_json)


def _with_page(
    result: BaseModel, as_json: bool, store: Store, run: Run, verdict: Verdict | None
) -> None:
    """Report the result with the address of the run's page. No verdict means failed checks."""
    from rankloop_tasks.run_report import write_report

    key = write_report(store, run, verdict)
    where = {"report": store.address(key), "report_key": key}
    line = f"The report is at {where['report']}"
    if verdict is None:
        typer.echo(line, err=True)
        refusal = RefusedError(str(result), code="checks_failed", day=str(run.day))
        refusal.summary = result.model_dump(mode="json") | where
        raise refusal
    report(result, as_json, **where)
    if not as_json:
        print(line)
