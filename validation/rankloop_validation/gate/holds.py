"""Why a candidate is held: a function for each cause, in the order in which the gate meets them.

A hold means that the gate cannot tell, where a reject means that it can. Each function words its
cause with the next step. One more cause is a rule of the registry, and not of the gate: the live
model is from a later day (`rankloop_deploy.rules.why_superseded`).
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from rankloop_core.records.verdict import BaselineName, Decision, Support
from rankloop_core.window import Window
from rankloop_core.wording import counted, percent, span
from rankloop_validation.gate.evidence import MIN_UNITS

MAX_HOLDOUT_DAYS = 90
"""Training ends where the holdout begins, so a longer one would make every candidate stale."""


@dataclass(frozen=True)
class HoldoutDays:
    """What advice on the holdout's length must allow for."""

    judged: int
    """The holdout days that have logs, and that no model in the comparison has trained on."""
    configured: int
    logged: int | None = None
    """From the first log to the holdout's end. None if the logs may go back beyond the window."""

    @classmethod
    def of(
        cls, window: Window, logged: Collection[date], judged: Collection[date]
    ) -> "HoldoutDays":
        first = min(logged, default=window.train[0])
        since_first = (window.holdout[-1] - first).days + 1 if first > window.train[0] else None
        return cls(len(set(judged)), len(window.holdout), since_first)


def hold(reason: str, searches_needed: int | None = None) -> Decision:
    return Decision(verdict="hold", reasons=(reason,), searches_needed=searches_needed)


def too_few_logs_to_train(
    window: Window, logged: Collection[date], searches: int, needed: int
) -> str:
    """There is no candidate. `logged` are the window's days that have logs."""
    if not logged:
        return (
            f"The history is too short: there are no logs of {span(window.days)}. On a new site, "
            "wait for them. Otherwise check the run's day, logs.path and the excluded days."
        )
    first, kept_back = min(logged), len(window.holdout) + len(window.waiting)
    if training := set(logged) & set(window.train):
        found = (
            f"the training days with logs, {span(training)}, have {searches:,} searches to learn "
            f"from, and training needs {needed}"
        )
        step = "Raise window.train_days" if first == window.train[0] else "Wait for more logs"
        return f"The history is too short: {found}. {step}."
    step = f"The run of {first + timedelta(kept_back)} is the first that can train"
    if max(logged) > first:
        spare = counted((window.days[-1] - first).days, "day")
        step += f", unless window.holdout_days and window.label_wait_days add up to {spare} or less"
    return (
        f"The history is too short: there are logs of {span(logged)} only, and a run does not "
        f"train on its last {counted(kept_back, 'day')}. {step}."
    )


def reference_lost(reference: str, models_folder: str) -> str:
    return (
        f"The reference model, {reference}, is missing or damaged. Restore its folder in "
        f"{models_folder} for the next run, or choose this candidate in its place with "
        '"rankloop override --as-reference".'
    )


def holdout_has_no_logs(window: Window) -> str:
    return (
        f"The holdout, {span(window.holdout)}, has no logs, or its days are excluded. If the logs "
        'are late, clear "extract" once they have come.'
    )


def holdout_was_trained_on(last_logged: date, learnt_until: date) -> str:
    return (
        f"The holdout's logs end on {last_logged}, and a model in the comparison has trained on "
        f"days up to {learnt_until}. Only later days can judge it, so wait for a later run."
    )


def baseline_lacks_a_feature(baseline: BaselineName, feature: str, day: date) -> str:
    return (
        f"{baseline.capitalize()} uses {feature}, which has no value in the logs of {day}, so it "
        "cannot be judged fairly. Log it again, or if hosts are not sent it either, list it in "
        'gate.gone. Then clear "extract".'
    )


def too_few_guests(units: int, days: HoldoutDays, unordered: int = 0) -> str:
    """`units` are the guests, and searches without a guest, that have a click or a booking."""
    enough = math.ceil(days.judged * MIN_UNITS / units) if units else None
    step = _longer_holdout(enough, days) if enough else "Check how those are logged."
    if unordered:
        step += (
            f" {unordered:,} searches are left out, because they were shuffled or lack positions. "
            "To use them, log each result's place in your own order as engine_rank."
        )
    return (
        f"In {counted(days.judged, 'day')} of holdout, {units} guests or searches have a click or "
        f"a booking. A decision needs at least {MIN_UNITS - units} more searches. {step}"
    )


def inconclusive(margin: float, searches_needed: int | None) -> str:
    """The interval reaches both below the margin and above 0."""
    doubt = (
        "It may be no better."
        if not margin
        else f"The non-inferiority test does not rule out a loss beyond {percent(margin)}."
    )
    if searches_needed is None:
        return f"{doubt} That depends on the position bias, so more searches would not decide."
    return (
        f"{doubt} A decision needs about {searches_needed:,} more searches with a click or booking."
    )


def first_undecided(hosted: bool) -> str:
    """How to go on while no model is live."""
    if hosted:
        return "Hosts log this traffic, so a canary can decide."
    return (
        "To go on, shuffle about 2% of searches and log which, and run again on more logs. Or "
        "rank through a host's /rank, which shuffles by itself and settles a hold by a canary. "
        '"rankloop override" makes the candidate live without proof.'
    )


def inconclusive_against_reference(allowed: float) -> str:
    return f"A loss beyond {percent(allowed)}, twice gate.margin, is not ruled out."


def too_little_traffic(support: Support, days: HoldoutDays) -> str:
    """Follows another cause, if this site would meet that one day after day."""
    return (
        "With this traffic, even candidates that are no worse will often be held. Four in five of "
        f"them would pass at gate.margin = {support.margin}, or at the present margin with more "
        f"days. {_longer_holdout(support.holdout_days, days)}"
    )


def _longer_holdout(needed: int | None, days: HoldoutDays) -> str:
    if needed is None or needed > MAX_HOLDOUT_DAYS:
        return f"No holdout of up to {MAX_HOLDOUT_DAYS} days would be enough."
    if needed <= days.configured:
        return (
            f"The holdout's {days.configured} days would be enough, but only {days.judged} could "
            "be judged: the others have no logs, are excluded, or were trained on."
        )
    advice = f"window.holdout_days = {needed} would be enough"
    if days.logged is not None and days.logged <= needed:
        return (
            f"{advice}, but the logs have only {days.logged} days so far, and it would leave none "
            "to train on. Wait for more logs before you raise it."
        )
    return f"{advice}."
