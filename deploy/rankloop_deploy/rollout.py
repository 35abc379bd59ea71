"""The rollout: how a candidate reaches guests, and how a model leaves them. One pure function.

    candidate --the logs cover it, and it passed the gate--------------------> live
        |                                                                     ^  |
        +--not rejected--> challenger at 5% <-> 25% <-> 80% --no worse--------+  | loses to
                               |                                                 | the holdback
                               +--harm, or no decision in time--> withdrawn      v
                                                                              engine

The registry applies one step at a time, and asks again until the answer is to wait.
"""

from collections.abc import Iterable
from datetime import datetime

from rankloop_core.config.operations import RolloutPolicy
from rankloop_core.naming import name_of
from rankloop_core.records.pointer import ENGINE, Challenger, Experiment, Holdback, Pointer, Release
from rankloop_core.records.readings import ExperimentReport, Readings
from rankloop_core.records.verdict import Comparison, Verdict
from rankloop_core.wording import counted, percent
from rankloop_deploy.rollbacks import rollback_plan
from rankloop_deploy.rules import release_of, why_not_push, without_canary
from rankloop_deploy.steps import Step, ending, new_experiment

DAILY_RISK = 0.02
"""The share of a day's bookings that a canary may plausibly cost."""
FAIR_TRIAL_DAYS, PROMISING_TRIAL_DAYS = 3, 7
"""A canary keeps its place for this long whatever candidate waits, and longer while it is ahead."""


def next_step(
    pointer: Pointer,
    readings: Readings,
    verdict: Verdict | None,
    policy: RolloutPolicy,
    now: datetime,
    releases: Iterable[Release] = (),
) -> Step:
    """`verdict` is on a candidate that is offered, against what the pointer serves.

    `releases` are all that were promoted, latest first. Only a rollback reads them, to mark them.
    """
    readings, running = readings.about(pointer), pointer.experiment
    if lost := next((span for span in readings.holdback if span.loses), None):
        reason = f"The live model loses to the {pointer.base}: {lost}."
        rolled_back = rollback_plan(pointer, releases, ENGINE)[1]
        return Step("rollback", reason, rolled_back=rolled_back, automatic=True)

    offer = verdict and _offer(pointer, verdict, policy, now)
    if not (running and running.automatic and readings.experiment):
        return offer or Step("wait", "No experiment that a push started is running.")

    successor = (
        verdict if verdict and _may_succeed(running, pointer, verdict, policy, now) else None
    )
    step = _judge(running, readings.experiment, policy, successor, (now - running.started_at).days)
    return offer if offer and step.action == "wait" else step


def with_holdback(pointer: Pointer, share: float) -> Pointer:
    """Its guests stay the same from one model to the next, so that its evidence adds up."""
    if pointer.holdback and pointer.holdback.share == share:
        return pointer
    holdback = Holdback(id=name_of("holdback", pointer.revision, share), share=share)
    return pointer.model_copy(update={"holdback": holdback if pointer.live and share else None})


def _offer(pointer: Pointer, verdict: Verdict, policy: RolloutPolicy, now: datetime) -> Step:
    """How far the gate's verdict lets a candidate go."""
    if why_not := why_not_push(pointer, verdict.candidate or "", verdict.day):
        return Step("wait", why_not)
    passed, reason = verdict.verdict == "promote", " ".join(verdict.reasons)
    if policy.after_gate:
        on_trial = passed and bool(pointer.live or pointer.has_formula or verdict.coverage)
    else:
        on_trial = bool(policy.shares) and verdict.may_be_tried
        on_trial &= not (passed and pointer.live and _is_covered(verdict, policy.margin))
    if not (passed or on_trial):
        return Step("wait", str(verdict))
    release = release_of(verdict)
    if not on_trial:
        return Step("promote", reason, release=release)
    challenger = Challenger(version=release.version, sha256=release.sha256)
    trial = new_experiment(pointer, challenger, release, policy.kind, policy.shares[0], now)
    worst_loss = 1 - _worst_case(verdict, verdict.evidence.weighted if verdict.evidence else None)
    canary = {"automatic": True, "worst_loss": worst_loss}
    return Step("start", reason, experiment=trial.model_copy(update=canary))


def _is_covered(verdict: Verdict, margin: float) -> bool:
    """The bound must hold of bookings alone too, since clicks make up most of NDCG."""
    found = verdict.evidence
    bounds = (found.weighted, found.bookings) if found else (None,)
    return all(_worst_case(verdict, each) > 1 - margin / 2 for each in bounds)


def _worst_case(verdict: Verdict, compared: Comparison | None) -> float:
    """The candidate's worth over the baseline's, if all that the logs never showed is worthless."""
    share = verdict.coverage.share if verdict.coverage else None
    return 0 if share is None or compared is None else (1 + compared.low) * share


def _may_succeed(
    running: Experiment, pointer: Pointer, verdict: Verdict, policy: RolloutPolicy, now: datetime
) -> bool:
    """Whether a later candidate would take the challenger's place, were it free."""
    is_later = running.release is not None and verdict.day > running.release.day
    return is_later and _offer(without_canary(pointer), verdict, policy, now).action != "wait"


def _judge(
    running: Experiment,
    report: ExperimentReport,
    policy: RolloutPolicy,
    successor: Verdict | None,
    age: int,
) -> Step:
    """A non-inferiority test as at the gate. Where guests book, clicks can only withdraw."""
    goal, finding = report.effects.of_goal, report.finding
    if report.fault:
        return ending(running, f"{report.fault} {finding}")
    if report.winner == "live" or report.effects.harmful:
        control = "live model" if running.against else running.control
        return ending(running, f"The {control} won. {finding}")
    if goal and goal.low > -policy.margin:
        reason = f"{finding} A loss beyond {percent(policy.margin)} is ruled out."
        return ending(running, reason, promote=True, won=goal.low > 0)
    if (lasted := max(report.days, age)) >= policy.max_days:
        spent = f"{counted(lasted, 'day')}, {report.days} of them with logs,"
        return ending(running, f"{spent} brought no decision. {finding}")
    if policy.after_gate or running.kind == "ab":
        return Step("wait", finding)
    if successor and _gives_way(report, successor, policy.max_days):
        return ending(running, f"A later candidate waits, and promises more. {finding}")
    share = _safe_share(report, running.worst_loss, policy.shares or (running.share,))
    if share == running.share:
        return Step("wait", finding)
    return Step(
        "widen" if share > running.share else "narrow",
        f"To {percent(share)} of guests. {finding}",
        experiment=running.model_copy(update={"share": share}),
    )


def _gives_way(report: ExperimentReport, successor: Verdict, max_days: int) -> bool:
    """Whether it has had a fair trial, and is outdone or would not pass in time."""
    forecast = report.forecast
    if forecast is None or report.days < FAIR_TRIAL_DAYS:
        return False
    if successor.evidence and successor.evidence.weighted.low > max(forecast.change, 0):
        return True
    ahead = forecast.change > 0
    if ahead and report.days < PROMISING_TRIAL_DAYS:
        return False
    if report.effects.of_goal is None:
        return not ahead
    return forecast.days_to_pass is None or report.days + forecast.days_to_pass > max_days


def _safe_share(report: ExperimentReport, worst_loss: float, shares: tuple[float, ...]) -> float:
    """The widest share whose plausible loss is within DAILY_RISK, and one step a day at most.

    The gate's bound on the loss holds until the canary falls behind. It all follows from the logs,
    so asking again changes nothing.
    """
    loss = worst_loss
    if forecast := report.forecast:
        own, behind = forecast.error - forecast.change, forecast.change < -forecast.error
        loss = own if behind else min(own, worst_loss)
    # The challenger fills half of an interleaved page.
    reached = shares[: report.days + 1]
    return max((share for share in reached if share * loss / 2 <= DAILY_RISK), default=shares[0])
