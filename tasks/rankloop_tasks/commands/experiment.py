"""`rankloop experiment`: start one, report on it, and end it by hand or by its result."""

from pydantic import ValidationError

from rankloop_core.config import Config
from rankloop_core.config.operations import ExperimentSettings
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.readings import ExperimentReport
from rankloop_core.records.verdict import verdicts_latest_first
from rankloop_core.store import Store
from rankloop_deploy import experiments
from rankloop_ingest.sources.catalog import update_catalog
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
    judged = (verdict for verdict in verdicts_latest_first(store) if verdict.candidate)
    verdict = next((v for v in judged if challenger in (None, v.candidate)), None)
    challenger = challenger or (verdict.candidate if verdict else None)
    if challenger is None:
        raise RefusedError("No candidate has been judged yet. Name a challenger with --challenger.")
    return experiments.start(store, challenger, verdict, settings, reason, by)


def report(store: Store, config: Config) -> ExperimentReport:
    """Of the experiment that is running, or else of the last one."""
    _require_events(config)
    pointer = read_pointer(store)
    experiment = next((m.experiment for m in reversed(pointer.history) if m.experiment), None)
    if experiment is None:
        raise RefusedError('There has been no experiment. "rankloop experiment start" starts one.')
    catalog = update_catalog(store, config)
    return rollout.report_on(store, config, catalog, experiment, pointer.experiment is not None)


def stop(store: Store, config: Config, promote: bool, reason: str, by: str) -> Pointer:
    """Withdraw the challenger, or promote it unless it has lost or failed a guard."""
    experiment = read_pointer(store).experiment
    if experiment is None:
        raise RefusedError("No experiment is running.")
    result = report(store, config) if promote else None
    if result and (result.winner == "live" or result.fault):
        raise RefusedError(f"The challenger is not promoted.\n{result}")
    won = result is not None and result.winner == "challenger"
    pointer = experiments.stop(store, experiment, promote, won, reason, by)
    rollout.refresh_reports(store, pointer.history[-1])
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
