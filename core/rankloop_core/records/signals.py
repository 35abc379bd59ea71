"""The rate tables that hosts use, and how what hosts served compares with what the logs give."""

from datetime import date

from rankloop_core.records import Record, Value, read_record
from rankloop_core.records.runs import Partition
from rankloop_core.store import Store, layout


class PublishedRateTable(Value):
    rate: str
    """The id of its definition."""
    day: date
    """Hosts use it from the start of this day, until they have one of a later day."""
    version: str
    sha256: str


class CurrentRates(Record):
    day: date | None = None
    """Of the run that published them."""
    tables: tuple[PublishedRateTable, ...] = ()


def read_rates(store: Store) -> CurrentRates:
    return read_record(store, layout.CURRENT_RATES(), CurrentRates) or CurrentRates()


class Agreement(Value):
    """Between one feature's served values and its recomputed ones."""

    rows: int
    differing: int


class ServedSignals(Record):
    """Of one partition. `history` has both values at hand and counts, and `check` judges."""

    features: dict[str, Agreement]
    stale: int = 0
    """The rows for which a host did not have the rate table of their day."""


def served_signals_key(derived: Partition) -> str:
    return layout.SERVED_SIGNALS(day=derived.day, digest=derived.digest)
