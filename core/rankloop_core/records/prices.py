"""Price tables in the store: each one's verdict, the one that hosts use, and its freshness."""

from datetime import date

from rankloop_core.config.signals import PricingSettings
from rankloop_core.records import Record, Value, read_record
from rankloop_core.store import Store, layout


class PriceEvidence(Value):
    elasticity: float
    elasticity_error: float | None
    """None if prices never moved."""
    skill: float
    """In standard errors: how much better than one rate for all it foretold listings' bookings."""
    expected_gain: float
    price_decrease_recall: float
    booking_regret: float


class PriceVerdict(Record):
    day: date
    version: str
    reasons: tuple[str, ...]
    """Against publishing. A table that has any is not stored."""
    evidence: PriceEvidence | None = None
    listings: int = 0
    sha256: str | None = None


class CurrentPrices(Record):
    day: date | None = None
    version: str | None = None
    sha256: str | None = None


def read_prices(store: Store) -> CurrentPrices:
    return read_record(store, layout.CURRENT_PRICES(), CurrentPrices) or CurrentPrices()


def price_keys(store: Store) -> list[str]:
    """The files of the table that hosts use."""
    current = read_prices(store)
    if current.day is None or current.version is None:
        return []
    return [
        key(day=current.day, version=current.version)
        for key in (layout.PRICE_TABLE, layout.PRICE_VERDICT)
    ]


def price_fallback(current: CurrentPrices, settings: PricingSettings, today: date) -> str | None:
    """Why listings that opt in have their owners' prices today, or None if they have not."""
    if current.day is None:
        cause = "No price table has been published"
    elif (age := (today - current.day).days) > settings.max_age_days:
        cause = (
            f"The price table is stale: {current.version} is from {current.day}, {age} days ago, "
            f"and signals.pricing.max_age_days is {settings.max_age_days}"
        )
    else:
        return None
    return f"{cause}. Listings have their own prices."
