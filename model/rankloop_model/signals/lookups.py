"""Gives logged rows the features from behaviour that a host gave them, or would have."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.arrays import Flags
from rankloop_core.config.columns import column_key, rate_features
from rankloop_core.config.signals import is_personal
from rankloop_core.proto import signals_pb2 as pb
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.runs import Partition, Run
from rankloop_core.store import Store, layout
from rankloop_core.values.columns import Values, decoded
from rankloop_model.signals.guest_history import recall
from rankloop_model.signals.periods import guest_history_sources
from rankloop_model.signals.rate_tables import DELAY_DAYS, rates_of, table_of
from rankloop_model.signals.rates import hashes, look_up


@dataclass(frozen=True)
class RateValues:
    features: dict[str, pa.Array]
    as_logged: Flags
    """The rows whose logged values are of this rate, and of the table that was used here."""
    stale: Flags
    """The rows whose host did not have the table of their day."""


@dataclass(frozen=True)
class Lookups:
    """What one run's logs say of behaviour. Rows need the partitions' own columns."""

    store: Store
    run: Run

    def as_served(self, values: Values, model: Model) -> Values:
        """With the model's features, which need not be those of the run's config."""
        signals, own = pb.Signals.FromString(model.signals), rates_of(self.run.recipe)
        for rate in signals.rates:
            if rate not in own or not all(map(values.has, rate_features(rate.name))):
                values = values.with_columns(self.rates(values, rate).features)
        personal = [column_key(each.name) for each in model.numeric if is_personal(each.name)]
        lacking = [name for name in personal if not values.has(name)]
        return values.with_columns(self._personal(values, signals, lacking)) if lacking else values

    def rates(self, values: Values, rate: pb.Rate) -> RateValues:
        """From the table that a row's host used, or as logged if that is gone.

        A row that names none gets them from the table of its day.
        """
        names = rate_features(rate.name)
        logged = decoded(values.trimmed(f"{names[0]}.table")).fill_null("")
        served = pc.starts_with(logged, rate.id)
        days = pc.min_element_wise(_days(values), self.run.day + timedelta(DELAY_DAYS))
        wanted = pa.table({"named": pc.if_else(served, logged, ""), "day": days})
        wanted = wanted.append_column("row", pa.array(np.arange(values.length)))

        keys, groups = hashes(values, rate.by), hashes(values, rate.group)
        found = np.empty((2, values.length), np.float32)
        as_logged = np.asarray(pc.equal(logged, "")) & ~np.isnan(values.finite(names[0]))
        stale = np.zeros(values.length, bool)
        for part in wanted.group_by(["day", "named"]).aggregate([("row", "list")]).to_batches(1):
            day, named, rows = part[0][0].as_py(), part[1][0].as_py(), np.asarray(part[2][0].values)
            table = self._published(rate, named)
            as_logged[rows] |= table is not None
            stale[rows] = bool(named) and not named.startswith(f"{rate.id}/{day}/")
            if table is None and named and all(map(values.has, names)):  # erased, or pruned
                found[:, rows] = [values.finite(name)[rows] for name in names]
                continue
            table = table_of(self.store, self.run, rate, day) if table is None else table
            found[:, rows] = look_up(table, keys[rows], groups[rows])
        columns = (pa.array(each, from_pandas=True) for each in found)
        return RateValues(dict(zip(names, columns, strict=True)), as_logged, stale)

    def _published(self, rate: pb.Rate, named: str) -> pb.RateTable | None:
        """None if the store does not have it. The name comes from logs, and may be anything."""
        if named == rate.id:
            return pb.RateTable()
        day, _, version = named.removeprefix(f"{rate.id}/").partition("/")
        key = layout.RATE_TABLE(day=day, version=version)
        stored = layout.RATE_TABLE.parse(key) and self.store.read(key)
        return pb.RateTable.FromString(stored.data) if stored else None

    def _personal(
        self, values: Values, signals: pb.Signals, names: Sequence[str]
    ) -> dict[str, pa.Array]:
        logged = self.run.logged or self.run.partitions
        sources: dict[Partition, None] = {}
        for day in _days(values).unique().to_pylist():
            sources |= dict.fromkeys(guest_history_sources(day, signals.history.days, logged))
        if not sources:
            return dict.fromkeys(names, pa.nulls(values.length, pa.float32()))
        features = recall(self.store, [*sources], self.run.recipe, signals, values).features
        return {name: features[name] for name in names}


def _days(values: Values) -> pa.Array:
    return values.logged("_rl_time").cast(pa.date32())
