"""What the checks have found on each day, so that a fault which outlasts the window stays one."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta

from pydantic import Field

from rankloop_core.config.recipe import Recipe
from rankloop_core.naming import name_of
from rankloop_core.records import Record, Value, read_record, update_record
from rankloop_core.records.runs import Run
from rankloop_core.store import Store, layout
from rankloop_validation.checks.findings import EARLIER_DAYS, Failure
from rankloop_validation.checks.inputs.profiles import profile_key

# After a longer pause in the runs, the old days say little about the new ones.
_MAX_PAUSE = timedelta(14)
_DAYS_KEPT = 180
"""And any older ones on which a feature that has failed ever since was good."""


class CheckedDay(Value):
    layout: str
    """Of the settings under which profiles can be compared."""
    profiles: tuple[str, ...]
    failed: tuple[str, ...]
    first_bookings: tuple[float, float] | None = None


class CheckedDays(Record):
    days: dict[date, CheckedDay] = Field(default_factory=dict)
    latest_window: date | None = None
    """Its first day."""

    def of(self, recipe: Recipe) -> "CheckedDays":
        """Only the days whose profiles can be compared with this recipe's."""
        wanted = _layout(recipe)
        return CheckedDays(
            days={day: own for day, own in self.days.items() if own.layout == wanted}
        )

    def good_days(self, before: date, excluded: Collection[date] = ()) -> list[date]:
        """For each feature, the last days on which it was good."""
        earlier = sorted((day for day in self.days if day < before), reverse=True)
        if not earlier or before - earlier[0] > _MAX_PAUSE:
            return []
        earlier = [day for day in earlier if self.days[day].profiles and day not in excluded]
        days = set(earlier[:EARLIER_DAYS])
        for feature in {name for day in days for name in self.days[day].failed}:
            days.update([d for d in earlier if feature not in self.days[d].failed][:EARLIER_DAYS])
        return sorted(days)

    def next_good_days(self) -> list[date]:
        """Those that the next run compares its window with."""
        return self.good_days(self.latest_window + timedelta(1)) if self.latest_window else []


def read_checked_days(store: Store) -> CheckedDays:
    return read_record(store, layout.CHECKED_DAYS(), CheckedDays) or CheckedDays()


def remembered_profiles(store: Store) -> set[str]:
    """The keys of the profiles that the next run compares its window with, whatever their age."""
    memory = read_checked_days(store)
    return {key for day in memory.next_good_days() for key in memory.days[day].profiles}


def remember(
    store: Store,
    run: Run,
    failures: Sequence[Failure],
    first_bookings: Mapping[date, tuple[float, float]],
) -> None:
    """Record each day of the window with its profiles and the features that failed on it."""

    def failed_on(day: date) -> set[str]:
        own = (one for one in failures if (one.day or day) <= day <= (one.last_day or day))
        return {failure.feature for failure in own if failure.feature}

    days = {
        day: CheckedDay(
            layout=_layout(run.recipe),
            profiles=tuple(profile_key(one, run.recipe) for one in run.partitions_on([day])),
            failed=tuple(sorted(failed_on(day))),
            first_bookings=first_bookings.get(day),
        )
        for day in run.window.days
    }

    def merged(old: CheckedDays) -> CheckedDays:
        is_latest = run.day >= max(old.days, default=run.day)
        window = run.window.days[0] if is_latest else old.latest_window
        new = CheckedDays(days=old.days | days, latest_window=window)
        kept = {*sorted(new.days)[-_DAYS_KEPT:], *days, *new.next_good_days()}
        return new.model_copy(update={"days": {day: new.days[day] for day in sorted(kept)}})

    update_record(store, layout.CHECKED_DAYS(), merged, CheckedDays())


def _layout(recipe: Recipe) -> str:
    roles = recipe.logs.columns
    return name_of(recipe.goal_column, roles.market, roles.price, recipe.logs.null)
