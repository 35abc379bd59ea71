"""On-call's commands, run in this process."""

from typer.testing import CliRunner

from rankloop_tasks.cli.oncall import app


def accept(site, *options):
    return _run(site, "accept", *options)


def exclude(site, day):
    return _run(site, "exclude", "--day", day)


def _run(site, *words):
    signed = (*words, "--reason", "a test", "--config", site.config_file)
    return CliRunner().invoke(app, list(map(str, signed)))
