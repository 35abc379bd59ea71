"""What a ranker would really earn on a held-out day's searches, with all their candidates."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.signals.site import TableSite
from benchmarks.signals.table_host import TableHost
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.runs import Run
from rankloop_core.sql import open_engine, parquet_files
from rankloop_core.values.columns import Values
from rankloop_model.export.formula import formula_model
from rankloop_model.signals.guest_history import recall
from rankloop_model.signals.periods import guest_history_sources
from rankloop_model.signals.stored import signals_of
from rankloop_sandbox.cities import Floats
from rankloop_sandbox.truth import booking_chances
from rankloop_tasks.run import derive_features
from rankloop_tasks.scoring import java_ranker
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.train import fit


class Ranker(NamedTuple):
    site: TableSite
    run: Run
    model: Model


@dataclass
class Exam:
    """The searches of one day, and the truth about each one's candidates."""

    day: date
    host: TableHost
    appeals: dict[str, Floats] = field(default_factory=dict)
    bars: list[float] = field(default_factory=list)

    def add(self, search: str, appeals: Floats, bar: float) -> None:
        if len(appeals):
            self.appeals[search] = appeals
            self.bars.append(bar)

    def trained(self, site: TableSite) -> Ranker:
        run = site.extracted(self.day)
        derive_features(site.store, run)
        build(site.store, run)
        return Ranker(site, run, fit(site.store, run, run.recipe.model))

    def formula(self, site: TableSite) -> Ranker:
        run = site.extracted(self.day)
        return Ranker(site, run, formula_model(run.recipe))

    def bookings(self, ranker: Ranker, *, forgetful: bool = False) -> Floats:
        """Each search's exact chance of one. A forgetful host has no guest's history."""
        return self.under(self._scores(ranker, forgetful), ranker.site.config.search.page_size)

    def under(self, scores: Floats, page_size: int) -> Floats:
        """The same for scores of all candidates, search after search."""
        pages = np.full((len(self.bars), page_size), -np.inf)
        edges = np.cumsum([len(each) for each in self.appeals.values()])[:-1]
        for page, appeals, own in zip(
            pages, self.appeals.values(), np.split(scores, edges), strict=True
        ):
            best = appeals[np.argsort(-own, kind="stable")[: len(page)]]
            page[: len(best)] = best
        return booking_chances(pages, np.array(self.bars))

    def _scores(self, ranker: Ranker, forgetful: bool) -> Floats:
        """Each search has the history that `history` gave it, from the clicks before it."""
        site, run, model = ranker
        table = self.host.rows({name: self.host.candidates[name] for name in self.appeals})
        values = Values.of(table.append_column("_rl_search", table["id"]))
        if run.logged:
            values = values.with_columns(self._features(site, run, values, forgetful))
        with java_ranker(model.SerializeToString()) as java:
            return java.scores(values).astype(np.float64)

    def _features(
        self, site: TableSite, run: Run, values: Values, forgetful: bool
    ) -> dict[str, pa.Array]:
        if forgetful or (signals := signals_of(run.recipe)) is None:
            return {}
        with open_engine() as engine:
            today = run.partitions_on([self.day])
            files = parquet_files(site.store.fetch(part.key, engine.scratch) for part in today)
            known = engine.table(f"SELECT DISTINCT _rl_search, _rl_guest, _rl_time FROM {files}")
        searches = known["_rl_search"].combine_chunks()
        known = known.take(pc.index_in(values.logged("_rl_search"), searches))
        values = values.with_columns(Values.of(known).columns)
        sources = guest_history_sources(self.day, signals.history.days, run.logged)
        found = recall(site.store, sources, run.recipe, signals, values)
        return found.histories | found.features


def lift(bookings: Floats, over: Floats) -> float:
    return float(bookings.sum() / over.sum() - 1)
