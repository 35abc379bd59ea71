"""Gathers what `history` found when it worked out the rates and affinities that hosts served."""

from datetime import date

from rankloop_core.config.signals import derived_features
from rankloop_core.records import read_record
from rankloop_core.records.runs import Run
from rankloop_core.records.signals import ServedSignals, served_signals_key
from rankloop_core.store import Store
from rankloop_core.wording import span

Agreements = dict[str, dict[date, tuple[int, int]]]
"""By feature and day: the rows that were compared, and those that differed."""


def served_signals(store: Store, run: Run) -> tuple[Agreements, list[str]]:
    """Also a note if hosts used old rate tables. That is no skew, since training uses them too."""
    agreements: Agreements = {}
    stale = set()
    days = run.window.days if derived_features(run.recipe.features) else ()
    for partition in run.partitions_on(days):
        served = read_record(store, served_signals_key(partition), ServedSignals)
        if served and served.stale:
            stale.add(partition.day)
        for feature, own in served.features.items() if served else ():
            if own.rows:
                by_day = agreements.setdefault(feature, {})
                rows, differing = by_day.get(partition.day, (0, 0))
                by_day[partition.day] = rows + own.rows, differing + own.differing
    if not stale:
        return agreements, []
    return agreements, [f"Hosts did not have that day's rate tables on {span(sorted(stale))}."]
