"""`rankloop compare`: train several kinds on one day's split, and judge them as the gate would.

It stores partitions and datasets, which the day's run can reuse, and no run, model or verdict.
"""

import importlib
import logging
import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from rankloop_core.config import Config
from rankloop_core.config.model import KINDS, Kind
from rankloop_core.disk import writing_to
from rankloop_core.errors import UsageError
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.runs import Run
from rankloop_core.store import Store
from rankloop_core.wording import span
from rankloop_model.training.runtime import load_tensorflow
from rankloop_tasks.run import derive_features
from rankloop_tasks.scoring import rankers_of
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.extract import prepare
from rankloop_tasks.stages.gate import baseline_of
from rankloop_tasks.stages.train import fit
from rankloop_validation.comparison import Leaderboard, leaderboard
from rankloop_validation.gate.holdout import score_holdout
from rankloop_validation.gate.propensities import Propensities
from rankloop_validation.recommendation import Recommendation, recommend
from rankloop_validation.reports.comparison import page, table
from rankloop_validation.trials import draw_samples, measure_trial

log = logging.getLogger(__name__)


class Compared(Leaderboard):
    day: date
    page: Path
    recommendation: Recommendation

    def __str__(self) -> str:
        rows = table(self)
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([kind.ljust(first), *map(str.rjust, r, widths)]) for kind, *r in rows]
        lines.append(f"On {self.searches:,} holdout searches. See {self.page}")
        return "\n".join([*lines, "", str(self.recommendation)])


def compare(
    store: Store, config: Config, day: date, asked: Sequence[str], out: Path | None
) -> Compared:
    """Train the kinds that are `asked` for, and write the page to `out`."""
    kinds = chosen_kinds(asked, bool(config.recipe.formula), config.model.kind)
    run = prepare(store, config, day).run
    derive_features(store, run)
    samples, recipe = draw_samples(store, run), run.recipe
    trials, propensities = [], None
    for kind in kinds:
        model, seconds = _train(store, run, kind)
        trial, fitted = measure_trial(store, run, model, seconds, samples, rankers_of(store, run))
        trials.append(trial)
        propensities = propensities or _as_the_gate(store, run, model, fitted)
        log.info("%s took %.1f s to train.", kind, seconds)
    assert propensities
    reference = recipe.model.kind if recipe.model.kind in kinds else kinds[0]
    found = leaderboard(trials, reference, samples.holdout_search, propensities)
    advice = recommend(found, str(recipe.model.kind), recipe.gate.margin)

    out = out or Path(f"compare-{day}.html")
    learnt, judged = (
        span(part.day for part in run.partitions_on(days))
        for days in (run.window.train, run.window.holdout)
    )
    with writing_to(out):
        out.write_text(
            page(f"Trained on {learnt}, and judged on {judged}.", found, advice), "utf-8"
        )
    return Compared(**dict(found), day=day, page=out.absolute(), recommendation=advice)


def chosen_kinds(asked: Sequence[str], has_formula: bool, own: Kind = "blend") -> list[Kind]:
    """Names may be joined by commas. None at all means every kind that the config allows."""
    names = [name for text in asked for name in text.lower().replace(",", " ").split()]
    known = {str(kind): kind for kind in (*KINDS, own)}
    for name in names:
        if name not in known:
            raise UsageError(f'"{name}" is no kind of model. --kinds takes {", ".join(KINDS)}.')
    if "formula" in names and not has_formula:
        raise UsageError(
            'The kind "formula" needs a [formula] in the config. Add one, or leave the kind out.'
        )
    usual = [kind for kind in known.values() if has_formula or kind != "formula"]
    return [known[name] for name in dict.fromkeys(names)] or usual


def _train(store: Store, run: Run, kind: Kind) -> tuple[Model, float]:
    settings = run.recipe.model.of_kind(kind)
    # Some options add a column to the datasets, and not every kind takes those.
    run = run.model_copy(update={"recipe": run.recipe.model_copy(update={"model": settings})})
    build(store, run)
    load_tensorflow()
    # Else the first kind's time would include the imports of Keras and LightGBM.
    importlib.import_module("rankloop_model.kinds.blend")
    started = time.perf_counter()
    return fit(store, run, settings), time.perf_counter() - started


def _as_the_gate(store: Store, run: Run, model: Model, propensities: Propensities) -> Propensities:
    """Where the logs alone give no position bias, the gate fits one to what hosts serve."""
    if propensities.source != "range":
        return propensities
    served = baseline_of(store, run, read_pointer(store))
    if served.file is None:
        return propensities
    partitions = run.partitions_on(run.window.holdout)
    return score_holdout(
        store, run, partitions, model.SerializeToString(), served, None, rankers_of(store, run)
    )[1]
