"""Gathers from the store all that a run's checks look at."""

import logging
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from rankloop_core.parallel import overlapped_with_bar
from rankloop_core.progress import tracked
from rankloop_core.rankers import OpenRanker
from rankloop_core.records.decisions import Acceptance, excluded_days
from rankloop_core.records.runs import Run
from rankloop_core.store import Store
from rankloop_validation.checks.inputs.checked_days import read_checked_days
from rankloop_validation.checks.inputs.profiles import profile_key, profile_of, read_profile
from rankloop_validation.checks.inputs.served_scores import rescore
from rankloop_validation.checks.inputs.served_signals import served_signals
from rankloop_validation.checks.profile import Profile
from rankloop_validation.checks.series.profile_series import ProfileSeries

log = logging.getLogger(__name__)


def load_series(
    store: Store, run: Run, acceptances: Sequence[Acceptance], open_ranker: OpenRanker
) -> tuple[ProfileSeries, list[str]]:
    """The window's days, after the good days before it, and notes on what could not be used."""
    checked = read_checked_days(store)
    memory, partitions = checked.of(run.recipe), run.partitions_on(run.window.days)
    profiles = overlapped_with_bar(
        lambda partition: profile_of(store, partition, run.recipe), partitions, "Profiling days"
    )
    earlier = memory.good_days(run.window.days[0], excluded_days(store) | set(run.excluded))
    stored = (read_profile(store, key) for day in earlier for key in memory.days[day].profiles)
    keys = {profile_key(partition, run.recipe) for partition in partitions}
    unchanged = [day for day, own in memory.days.items() if set() < set(own.profiles) <= keys]
    first = {day: own.first_bookings for day, own in memory.days.items() if own.first_bookings}

    scores, skipped = _rescored(store, run, open_ranker)
    signals, notes = served_signals(store, run)
    first.pop(run.day, None)
    series = ProfileSeries(
        recipe=run.recipe,
        day=run.day,
        profiles=[*filter(None, stored), *profiles],
        excluded=run.excluded,
        acceptances=acceptances,
        verdicts={day: memory.days[day].failed for day in (*earlier, *unchanged)},
        first_bookings=first | _first_bookings(run, profiles),
        scores=scores,
        served_signals=signals,
        is_new=not any(own.profiles for day, own in checked.days.items() if day <= run.day),
    )
    notes += [f"Some served scores were not recomputed: {why}." for why in sorted(skipped)]
    if len(series.daily) == 1:
        notes.append("Only one day has logs, so there was no other to compare it with.")
    for one in series.misplaced:
        if one.since >= run.window.days[0] and not one.snapshot_changes:
            notes.append(
                f'{one.feature} was accepted in market "{one.market}", which is not in the logs. '
                "Spell it as the failure does."
            )
            log.warning("%s", notes[-1])
    return series, notes


def _first_bookings(run: Run, profiles: Sequence[Profile]) -> dict[date, tuple[float, float]]:
    """A run reads no later events. A table of an old day has had its late bookings filled in."""
    own = [profile for profile in profiles if profile.day == run.day]
    is_fresh = datetime.now(UTC).date() - run.day <= timedelta(1)
    if not own or not (is_fresh or run.recipe.goal_column.startswith("event.")):
        return {}
    bookings = sum(float(profile.bookings[0, 0]) for profile in own)
    return {run.day: (bookings, sum(float(profile.searches[0]) for profile in own))}


def _rescored(
    store: Store, run: Run, open_ranker: OpenRanker
) -> tuple[dict[date, tuple[int, int, float]], set[str]]:
    """The series' `scores`, and why some could not be recomputed."""
    scores: dict[date, tuple[int, int, float]] = {}
    skipped: set[str] = set()
    for partition in tracked(run.partitions_on(run.window.days), "Scoring again"):
        own = rescore(store, run, partition, open_ranker)
        skipped.update(own.skipped)
        if own.rows:
            rows, differing, largest = scores.get(partition.day, (0, 0, 0))
            largest = max(largest, own.largest)
            scores[partition.day] = rows + own.rows, differing + own.differing, largest
    return scores, skipped
