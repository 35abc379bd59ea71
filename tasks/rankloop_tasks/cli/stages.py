"""The commands of the daily loop."""

from typing import Annotated, Literal

import typer
from pydantic import BaseModel

from rankloop.erasures import beside_erasures
from rankloop.project import Project
from rankloop.stages import report_fields
from rankloop_core.records.verdict import Verdict
from rankloop_model.training.runtime import hide_unused_gpus
from rankloop_tasks.cli.options import DEFAULT_CONFIG, AsJson, By, ConfigFile, Day, report

app = typer.Typer()

Step = Annotated[Literal["files", "days", "datasets"], typer.Argument(help="What to spread.")]


@app.command()
def run(
    day: Day, config: ConfigFile = DEFAULT_CONFIG, by: By = "", as_json: AsJson = False
) -> None:
    """Run all six stages for a day, without Airflow."""
    project = Project.open(config)
    hide_unused_gpus(project.config.model)
    ran = project.run(day, by=by, parallel=True)
    _with_page(ran, as_json, project, ran.judged)


@app.command()
def extract(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """1. Read new logs into one partition a day, and freeze the run's inputs."""
    report(Project.open(config).stages.extract(day), as_json)


@app.command()
def build(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """2. Build the Protobuf dataset of each day that has none."""
    report(Project.open(config).stages.build(day), as_json)


@app.command()
def check(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """3. Check the window's data. A failure exits with 3."""
    report(Project.open(config).stages.check(day), as_json)


@app.command()
def train(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """4. Train a candidate on the training days."""
    project = Project.open(config)
    hide_unused_gpus(project.config.model)
    report(project.stages.train(day), as_json)


@app.command()
def gate(day: Day, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """5. Judge the candidate against the live model: promote, reject or hold."""
    project = Project.open(config)
    verdict = project.stages.gate(day)
    _with_page(verdict, as_json, project, verdict)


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
    project = Project.open(config)
    pushed = project.stages.push(day, approved=approved, by=by)
    _with_page(pushed, as_json, project, pushed.new_verdict)


@app.command(rich_help_panel="For schedulers")
def plan(
    step: Step,
    day: Day,
    workers: Annotated[int, typer.Option(min=1, help="The most batches to make.")] = 8,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Split the files, days or datasets that are pending into batches."""
    project = Project.open(config)
    from rankloop_tasks.commands.plans import plan

    report(plan(project.store, project.config, day, step, workers), as_json)


@app.command(rich_help_panel="For schedulers")
def work(
    step: Step,
    day: Day,
    batch: Annotated[str, typer.Option(metavar="ID", help="From plan.")],
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Do one batch of a plan."""
    project = Project.open(config)
    from rankloop_tasks.commands.plans import work

    with beside_erasures(project.store, project.config):
        worked = work(project.store, project.config, day, step, batch)
    report(worked, as_json)


def _with_page(result: BaseModel, as_json: bool, project: Project, verdict: Verdict | None) -> None:
    """Report the result with the address of the verdict's page, if there is a verdict."""
    where = report_fields(project.store, verdict.report_key) if verdict else {}
    report(result, as_json, **where)
    if where and not as_json:
        print(f"The report is at {where['report']}")
