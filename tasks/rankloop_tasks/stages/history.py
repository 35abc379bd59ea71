"""Optional stage: add to each partition the features from behaviour, as a host had them then."""

from datetime import date

import numpy as np
import pyarrow as pa

from rankloop_core.arrays import Flags
from rankloop_core.config.signals import (
    AFFINITY,
    PARTIAL_HISTORY,
    derived_features,
    personal_features,
    uses_coview,
)
from rankloop_core.parallel import overlapped_with_bar
from rankloop_core.partitions import open_partition, write_partition
from rankloop_core.records import Value, write_record
from rankloop_core.records.runs import Partition, Run
from rankloop_core.records.signals import Agreement, ServedSignals, served_signals_key
from rankloop_core.scratch import scratch_folder
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import Values
from rankloop_model.signals.clicks import require_logged
from rankloop_model.signals.guest_history import recall, unless_logged
from rankloop_model.signals.lookups import Lookups
from rankloop_model.signals.periods import derived_from, guest_history_sources, period_of
from rankloop_model.signals.rate_tables import rates_of
from rankloop_model.signals.stored import read_vectors, signals_of


class FeaturesDerived(Value):
    day: date
    partitions: int
    written: int

    def __str__(self) -> str:
        return f"{self.partitions} partitions with features from behaviour, {self.written} new."


def history(store: Store, run: Run) -> FeaturesDerived:
    """Idempotent: only the partitions that are not yet in the store are written."""
    require_logged(run)
    days = run.window.days if derived_features(run.recipe.features) else ()
    logged = [part for part in run.logged if part.day in days and part.rows]
    wanted = {derived_from(part, run.recipe, run.logged): part for part in logged}
    folders = {layout.PARTITION.folder(day=derived.day) for derived in wanted}
    stored = {entry.key for folder in folders for entry in store.entries(folder)}
    missing = [derived for derived in wanted if derived.key not in stored]
    overlapped_with_bar(lambda p: _write(store, run, wanted[p], p), missing, "Deriving features")
    return FeaturesDerived(day=run.day, partitions=len(wanted), written=len(missing))


def _write(store: Store, run: Run, logged: Partition, derived: Partition) -> None:
    """Also notes, for `check`, how far the values that were served agree with those found here."""
    with open_partition(store, logged, run.recipe) as file, scratch_folder() as scratch:
        values = file.values
        added, agreement = _personal(store, run, logged.day, values)
        stale = np.zeros(values.length, bool)
        for rate in rates_of(run.recipe):
            found = Lookups(store, run).rates(values, rate)
            stale |= found.stale
            for name, column in found.features.items():
                added[name] = column
                agreement[name] = _agreement(values, name, column, found.as_logged)
        served = ServedSignals(features=agreement, stale=int(stale.sum()))
        write_record(store, served_signals_key(derived), served)
        write_partition(path := scratch / "derived.parquet", file.tables_with(added))
        store.create(derived.key, path)


def _personal(
    store: Store, run: Run, day: date, values: Values
) -> tuple[dict[str, pa.Array], dict[str, Agreement]]:
    """Similarities are not compared, since a host has the model's vectors and not the day's."""
    recipe = run.recipe
    if (signals := signals_of(recipe)) is None:
        return {}, {}
    if uses_coview(recipe.features) and (
        vectors := read_vectors(store, period_of(day, recipe, run.logged))
    ):
        signals.vectors.CopyFrom(vectors)
    sources = guest_history_sources(day, signals.history.days, run.logged)
    found = recall(store, sources, recipe, signals, values)
    comparable = found.whole & np.asarray(values.keys("history.clicked").is_valid())
    comparable &= values.finite(PARTIAL_HISTORY) != 1
    added, agreement = dict(found.histories), {}
    for name in personal_features(recipe.features):
        logged, again = values.finite(name), found.features[name]
        added[name] = unless_logged(values, pa.array(logged, from_pandas=True), again)
        if name.startswith(AFFINITY):
            agreement[name] = _agreement(values, name, again, comparable & ~np.isnan(logged))
    return added, agreement


def _agreement(values: Values, name: str, again: pa.Array, rows: Flags) -> Agreement:
    served, own = values.finite(name)[rows], again.to_numpy(zero_copy_only=False)[rows]
    same = np.isclose(served, own, rtol=1e-4, equal_nan=True)
    return Agreement(rows=len(same), differing=int(np.sum(~same)))
