"""A person's experiments. A challenger reaches guests, so the gate has its say here too."""

from datetime import UTC, datetime

from rankloop_core.config.operations import ExperimentSettings
from rankloop_core.errors import RefusedError
from rankloop_core.records import read_record
from rankloop_core.records.models import read_model
from rankloop_core.records.pointer import ENGINE, FORMULA, Challenger, Experiment, Pointer, Release
from rankloop_core.records.pointer_log import read_releases
from rankloop_core.records.verdict import Verdict
from rankloop_core.store import Store
from rankloop_deploy.moves import make_move
from rankloop_deploy.rules import release_of, why_not_now, without_canary
from rankloop_deploy.steps import Step, ending, new_experiment


def start(
    store: Store,
    version: str,
    verdict: Verdict | None,
    settings: ExperimentSettings,
    reason: str,
    by: str,
) -> Pointer:
    """The challenger is the engine, the formula, an earlier live model or a sound candidate."""

    def decide(pointer: Pointer) -> Step | None:
        if (running := without_canary(pointer).experiment) and _is_as_asked(
            running, version, settings
        ):
            return None
        if refusal := why_not_now(without_canary(pointer)):
            raise RefusedError(refusal)
        if version == pointer.live_version or (version in (ENGINE, FORMULA) and not pointer.live):
            raise RefusedError(f"{version} is what hosts serve already.")
        if not pointer.has_formula and (
            version == FORMULA or (pointer.snapshot and not pointer.live)
        ):
            raise RefusedError(
                'There is no formula to compare with. Add [formula], then "publish".'
            )
        challenger, release = _challenger(store, pointer, version, verdict)
        kind, share, now = settings.kind, settings.share, datetime.now(UTC)
        experiment = new_experiment(pointer, challenger, release, kind, share, now)
        return Step("start", reason, experiment=experiment)

    return make_move(store, by, decide)


def stop(
    store: Store, experiment: Experiment, promote: bool, won: bool, reason: str, by: str
) -> Pointer:
    """End this experiment, if it still runs. `won` says that the challenger beat the live model."""
    release = experiment.release

    def decide(pointer: Pointer) -> Step | None:
        if not pointer.experiment or pointer.experiment.id != experiment.id:
            return None
        if not promote:
            return ending(experiment, reason)
        verdict = release and read_record(store, release.verdict_key, Verdict)
        if not release or not verdict:
            raise RefusedError(
                f"{experiment.challenger.version} is no new candidate. To go back to it, run "
                f'"rankloop rollback --to {experiment.challenger.version}".'
            )
        if verdict.verdict != "promote" and not won:
            raise RefusedError(
                f"The gate held {release.version} and it has not won yet, so it is not promoted."
            )
        return ending(experiment, reason, promote, won)

    return make_move(store, by, decide)


def _is_as_asked(running: Experiment, version: str, settings: ExperimentSettings) -> bool:
    asked = version, settings.kind, settings.share
    return (running.challenger.version, running.kind, running.share) == asked


def _challenger(
    store: Store, pointer: Pointer, version: str, verdict: Verdict | None
) -> tuple[Challenger, Release | None]:
    if version in (ENGINE, FORMULA):
        return Challenger(version=version, sha256=None), None
    for earlier in read_releases(store, pointer):
        if earlier.version == version:
            return Challenger(version=version, sha256=earlier.sha256), None
    read_model(store, version)
    if not (verdict and verdict.sha256 and verdict.against == pointer.baseline):
        raise RefusedError(
            f'{version} has no verdict against what is live. Run "gate" for its day.'
        )
    if verdict.verdict == "reject":
        raise RefusedError(f"{version} is not shown to guests. {verdict}")
    return Challenger(version=version, sha256=verdict.sha256), release_of(verdict)
