"""Brings MLflow up to date from a process of its own, which can be ended whatever it waits for."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from importlib.util import find_spec

from rankloop_core.config import Config
from rankloop_core.errors import RefusedError, cause_of
from rankloop_core.records import Value

log = logging.getLogger(__name__)

# MLflow's client would wait two minutes for each reply, and try eight times.
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "5", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}


BLANK_PAGE = (
    '<!doctype html><meta charset="utf-8"><title>Deleted</title>'
    "<p>This page could quote the data of guests, which has been erased or has expired.</p>"
)


class Blanked(Value):
    """The pages of a run that have given way to BLANK_PAGE."""

    run: str
    pages: str
    """How their names begin."""


class Job(Value):
    store: str
    experiment: str
    model: str
    day: date | None
    """Its run is copied however old it is."""
    blanked: tuple[Blanked, ...] = ()
    """If there are any, the job is only to blank their copies."""


@contextmanager
def tracked(config: Config, day: date | None = None) -> Iterator[None]:
    """Around work that may judge a run or move the pointer. A refusal can come after either."""
    try:
        yield
    except RefusedError:
        update_mlflow(config, day)
        raise
    update_mlflow(config, day)


def update_mlflow(config: Config, day: date | None = None) -> None:
    """Never fails. Whatever an outage leaves undone, the next call does."""
    if cause := _mirror(config, day):
        log.warning("MLflow is not up to date: %s. The next run will catch up.", cause)


def blank_in_mlflow(config: Config, blanked: Sequence[Blanked]) -> str | None:
    """Returns the cause of a failure."""
    return _mirror(config, None, blanked)


def _mirror(config: Config, day: date | None, blanked: Sequence[Blanked] = ()) -> str | None:
    settings = config.mlflow
    uri = settings.tracking_uri
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI") if uri is None else uri):
        return None
    job = Job(
        store=config.store,
        experiment=settings.experiment or config.name,
        model=settings.model or config.name,
        day=day,
        blanked=tuple(blanked),
    )
    return _failure(job, uri, settings.timeout_seconds)


def _failure(job: Job, uri: str, seconds: float) -> str | None:
    if find_spec("mlflow") is None:
        return 'rankloop is installed without its "mlflow" extra'
    own = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_DISABLE_TELEMETRY": "true"}
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "rankloop_tasks.tracking.mirror", job.model_dump_json()],
            env={**_IMPATIENT, **os.environ, **own},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return f"it took longer than mlflow.timeout_seconds, {seconds:g}"
    except OSError as error:
        return cause_of(error)
    last_words = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
    return cause_of(RuntimeError(last_words)) if done.returncode else None
