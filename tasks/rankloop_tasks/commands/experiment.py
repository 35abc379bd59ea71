"""`rankloop experiment`: start one, report on it, and end it by hand or by its result."""

from pydantic import ValidationError

from rankloop_core.config import Config
from rankloop_core.config.operations import ExperimentSettings
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.records.readings import ExperimentReport
from rankloop_core.records.runs import run_days
from rankloop_core.records.verdict import latest_verdict
from rankloop_core.store import Store
from rankloop_deploy import experiments
from rankloop_ingest.sources.catalog_update import update_catalog
from rankloop_tasks.live_report import refresh_reports
from rankloop_tasks.stages import rollout


def start(
    store: Store,
    config: Config,
    challenger: str | None,
    share: float | None,
    kind: str | None,
    reason: str,
    by: str,
) -> Pointer:
    """Without a challenger, it is the candidate that was judged last."""
    _require_events(config)
    chosen = {
        name: value for name, value in (("share", share), ("kind", kind)) if value is not None
    }
    try:
        settings = ExperimentSettings.model_validate(config.experiment.model_dump() | chosen)
    except ValidationError:
        raise UsageError(
            "The share must be above 0, and below 1 unless it is interleaved."
        ) from None
    # Of each day's current run only: an earlier one may have learnt a day that is now excluded.
    verdicts = (latest_verdict(store, day) for day in run_days(store))
    judged = (verdict for verdict in verdicts if verdict and verdict.candidate)
    verdict = next((v for v in judged if challenger in (None, v.candidate)), None)
    challenger = challenger or (verdict.candidate if verdict else None)
    if challenger is None:
        raise RefusedError("No candidate has been judged yet. Name a challenger with --challenger.")
    pointer = experiments.start(store, challenger, verdict, settings, reason, by)
    refresh_reports(store, pointer)
    return pointer


def report(store: Store, config: Config) -> ExperimentReport:
    """Of the experiment that is running, or else of the last one."""
    _require_events(config)
    pointer = read_pointer(store)
    experiment = next((m.experiment for m in read_moves(store, pointer) if m.experiment), None)
    if experiment is None:
        raise RefusedError('There has been no experiment. "rankloop experiment start" starts one.')
    catalog = update_catalog(store, config)
    return rollout.report_on(store, config, catalog, experiment, pointer.experiment is not None)


def stop(
    store: Store, config: Config, promote: bool, reason: str, by: str, challenger: str | None = None
) -> Pointer:
    """Withdraw the challenger, or promote it unless it has lost or failed a guard."""
    pointer = read_pointer(store)
    experiment = pointer.experiment
    if experiment is None:
        ended = next((f" {move}" for move in reversed(pointer.recent) if move.experiment), "")
        raise RefusedError(f"No experiment is running.{ended}")
    if challenger not in (None, experiment.challenger.version):
        raise RefusedError(f"Nothing was stopped, because the experiment is now {experiment}.")
    result = report(store, config) if promote else None
    if result and (result.winner == "live" or result.fault):
        raise RefusedError(f"The challenger is not promoted.\n{result}")
    won = result is not None and result.winner == "challenger"
    pointer = experiments.stop(store, experiment, promote, won, reason, by)
    refresh_reports(store, pointer)
    return pointer


def decide(store: Store, config: Config, by: str) -> rollout.Decided:
    """The rollout's decision alone, on all the logs that have come."""
    pointer = read_pointer(store)
    if pointer.experiment or pointer.holdback:
        update_catalog(store, config)
    return rollout.decide(store, config, by)


def _require_events(config: Config) -> None:
    if not config.logs_tell_rankers:
        raise UsageError('Experiments are read from events, so they need logs.format = "events".')
