"""`exclude` and `accept`. What can only be a slip is refused, with the likely value."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from difflib import get_close_matches

from rankloop_core.config import Config
from rankloop_core.errors import UsageError
from rankloop_core.records.decisions import (
    Acceptance,
    Acceptances,
    Exclusion,
    Exclusions,
    checked_name,
    refused_changes,
)
from rankloop_core.records.runs import run_days
from rankloop_core.store import Store

_FORESEEN = timedelta(days=31)
"""A load test or a new price can be known of beforehand."""
_DAYS_OF_MARKETS = 35
_MARKETS_NAMED = 12


def exclude(store: Store, config: Config, asked: Exclusion) -> Exclusion:
    """Returns the decision that stands, which is an earlier one if this changes nothing."""
    if asked.excluded:
        _require_plausible(store, config, asked.day, asked.at.date())
    return Exclusions.append(store, asked)


def accept(store: Store, config: Config, asked: Acceptance) -> Acceptance:
    """The same. The feature is recorded as the checks spell it."""
    changes = refused_changes(store, asked.feature, asked.market, asked.since)  # of a snapshot
    feature = changes[0].feature if changes else checked_name(config, asked.feature)
    if asked.accepted:
        _require_plausible(store, config, asked.since, asked.at.date())
    if asked.market and asked.accepted and not changes:
        if not config.logs.columns.market:
            raise UsageError("The config has no logs.columns.market. Leave the market out.")
        _require_logged(store, asked.market)
    spelt = {"feature": feature, "snapshot_changes": changes}
    return Acceptances.append(store, asked.model_copy(update=spelt))


def likely_market(typed: str, markets: list[str]) -> str | None:
    """One that is spelt much alike, or else a code whose letters are in the name, or the reverse.

    >>> [likely_market(typed, ["US", "JP", "Cape Town"]) for typed in ("Japan", "capetown", "DE")]
    ['JP', 'Cape Town', None]
    """
    folded, typed = {market.casefold(): market for market in markets}, typed.casefold()

    def abbreviates(code: str, name: str) -> bool:
        return len(code) <= 3 and bool(re.match(".*".join(map(re.escape, code)), name))

    coded = [name for name in folded if abbreviates(name, typed) or abbreviates(typed, name)]
    alike = [*get_close_matches(typed, folded, 1, 0.75), *coded]
    return folded[alike[0]] if alike else None


def _require_plausible(store: Store, config: Config, day: date, today: date) -> None:
    runs = run_days(store)
    last_run = runs[0] if runs else today
    if runs and day < last_run and not _is_near(day, runs):
        _require_near_logs(store, config, day)
    if day <= today + _FORESEEN or day <= last_run:
        return
    near = min(last_run, today)
    years = (near.year, near.year - 1)
    likely = next(text for year in years if (text := f"{year}-{day:%m-%d}") <= str(today))
    raise UsageError(
        f"{day} is more than a month away, so it has no logs. Did you mean {likely}?",
        code="unknown_day",
        likely=likely,
    )


def _require_near_logs(store: Store, config: Config, day: date) -> None:
    """A day without rows may be an outage, so only one that is far from all logs is refused."""
    from rankloop_ingest.sources.catalog import read_catalog  # it imports DuckDB

    catalog = read_catalog(store, config, days=())
    logged, unread = sorted(catalog.days), catalog.index.unread
    if not logged or _is_near(day, logged) or any(file.holds_up([day]) for file in unread):
        return
    alike = (str(each) for each in logged if (each.month, each.day) == (day.month, day.day))
    likely = max(alike, default=None)
    hint = f" Did you mean {likely}?" if likely else ""
    raise UsageError(
        f"No log that has been read is within a month of {day}.{hint} "
        f"They are from {logged[0]} to {logged[-1]}.",
        code="unknown_day",
        likely=likely,
    )


def _is_near(day: date, days: list[date]) -> bool:
    return any(abs(day - each) <= _FORESEEN for each in days)


def _require_logged(store: Store, market: str) -> None:
    """Before any day has been checked, no market is known, and any is taken."""
    known: set[str] = set()
    for markets in _checked_markets(store):
        if market in markets:
            return
        known.update(markets)
    if known:
        likely, listed = likely_market(market, sorted(known)), sorted(known)[:_MARKETS_NAMED]
        hint = f' Did you mean "{likely}"?' if likely else ""
        more = " and more" if len(known) > len(listed) else ""
        raise UsageError(
            f'The logs have no market "{market}".{hint} They have {", ".join(listed)}{more}.',
            code="unknown_market",
            likely=likely,
        )


def _checked_markets(store: Store) -> Iterator[list[str]]:
    """Of the last days that the checks have seen, latest first."""
    # They import NumPy and Arrow, which the other commands for on-call do without.
    from rankloop_validation.checks.inputs.checked_days import read_checked_days
    from rankloop_validation.checks.inputs.profiles import read_profile

    days = read_checked_days(store).days
    for day in sorted(days, reverse=True)[:_DAYS_OF_MARKETS]:
        profiles = (read_profile(store, key) for key in days[day].profiles)
        yield from (profile.markets for profile in profiles if profile)
