"""Turns config files into DAGs."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from airflow.sdk import DAG

from rankloop_core.config import load_config
from rankloop_core.errors import UsageError
from rankloop_dags.conventions import Loop, Notifier
from rankloop_dags.definitions.broken import broken_dag
from rankloop_dags.definitions.daily import daily_dag
from rankloop_dags.definitions.experiment import experiment_dag
from rankloop_dags.definitions.forms import FORMS, form_dag
from rankloop_dags.definitions.watch import watch_dag

log = logging.getLogger(__name__)

_BUILDERS: tuple[Callable[[Loop], DAG], ...] = (
    daily_dag,
    watch_dag,
    *(partial(form_dag, name=name) for name in FORMS),
)


def airflow_dags(*config_files: str | Path, notifiers: Sequence[Notifier] = ()) -> dict[str, DAG]:
    """The DAGs of these configs, or else of those in RANKLOOP_CONFIG, by their ids.

    An exception here would take every DAG of the calling file out of Airflow, so a config that
    cannot be used becomes a DAG that fails with the cause. This function has "airflow" in its
    name because Airflow does not parse a file that lacks the word.
    """
    named = config_files or (os.environ.get("RANKLOOP_CONFIG") or "rankloop.toml").split(os.pathsep)
    dags: dict[str, DAG] = {}
    for file in dict.fromkeys(Path(name).absolute() for name in named if name):
        try:
            built = _dags_of(file, notifiers)
            if taken := [dag.dag_id for dag in built if dag.dag_id in dags]:
                raise UsageError(
                    f"The config {file} gives the DAG {taken[0]}, as an earlier config does. "
                    "Give it another name."
                )
        except UsageError as error:
            log.error("%s", error)
            built = [broken_dag(file, str(error), notifiers)]
        dags.update({dag.dag_id: dag for dag in built})
    return dags


def _dags_of(file: Path, notifiers: Sequence[Notifier]) -> list[DAG]:
    config = load_config(file)
    try:
        own = [resolve_name(one.use)(**one.arguments) for one in config.airflow.notifiers]
        builders = (*_BUILDERS, experiment_dag) if config.logs_tell_rankers else _BUILDERS
        return [build(Loop(file, config, (*notifiers, *own))) for build in builders]
    except Exception as error:  # a notifier is anyone's code, and Airflow checks settings too
        raise UsageError(
            f"The config {file} gives no DAGs: {type(error).__name__}: {error}. "
            "Check its [airflow] table, and that each notifier's provider is installed."
        ) from error
