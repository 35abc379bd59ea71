"""Reads a run's holdout for the gate, and has each model score it as it was logged."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from rankloop_core.arrays import Flags, Floats
from rankloop_core.config.columns import UNSHOWN
from rankloop_core.config.recipe import Recipe
from rankloop_core.errors import RefusedError
from rankloop_core.partitions import open_partition, revenue_weights
from rankloop_core.progress import tracked
from rankloop_core.rankers import OpenRanker, Ranker, feature_names
from rankloop_core.records.runs import Partition, Run
from rankloop_core.store import Store
from rankloop_core.values.columns import Values, decoded
from rankloop_validation.gate import coverage
from rankloop_validation.gate.baseline import Baseline
from rankloop_validation.gate.bias_from_ranked import MAX_ROWS, RankedSearches
from rankloop_validation.gate.case import AgainstReference, Holdout, Pages, Ranking
from rankloop_validation.gate.evidence import Labels, Positives, ShuffledPositives, joined
from rankloop_validation.gate.exposure import exposure_of, hashes, labels_of
from rankloop_validation.gate.holds import HoldoutDays
from rankloop_validation.gate.propensities import Propensities, estimate_propensities
from rankloop_validation.gate.scoring_time import TimedScorer, time_scorers
from rankloop_validation.gate.slices import SliceKeys

MAX_GUARD_ROWS = 200_000


@dataclass(frozen=True)
class _Scored:
    """What is kept of one partition."""

    positives: Positives
    against_reference: AgainstReference | None
    pages: Pages
    ranked_searches: RankedSearches
    facts: pa.Table
    """Of each positive: its market, guest and listing."""
    choices: coverage.Choices | None
    """None unless hosts logged it."""
    unordered: int
    rows: pa.Table | None


def score_holdout(
    store: Store,
    run: Run,
    partitions: Sequence[Partition],
    candidate: bytes,
    baseline: Baseline,
    reference: bytes | None,
    open_ranker: OpenRanker,
) -> tuple[Holdout, Propensities]:
    """Each model is scored on its own features. In random order, all results tie."""
    files = {"candidate": candidate, "baseline": baseline.file, "reference": reference}
    settings, parts, timing = run.recipe.gate, [], None
    with ExitStack() as stack:
        rankers = {
            role: stack.enter_context(open_ranker(file)) for role, file in files.items() if file
        }
        timed = {role: TimedScorer(ranker.scorer) for role, ranker in rankers.items()}
        rankers = {role: replace(ranker, scorer=timed[role]) for role, ranker in rankers.items()}
        for partition in tracked(partitions, "Scoring the holdout"):
            parts.append(_score(store, run.recipe, partition, baseline, rankers, len(partitions)))
        if baseline.name == "the live model":
            timing = time_scorers(timed["candidate"], timed["baseline"], settings)

    slice_keys, shuffled = _with_training_days(store, run, pa.concat_tables(p.facts for p in parts))
    positives = joined([part.positives for part in parts])
    against_reference = None
    if pinned := [part.against_reference for part in parts if part.against_reference]:
        against_reference = AgainstReference(
            joined([part.positives for part in pinned]), joined([part.pages for part in pinned])
        )
    ranked_searches = joined([part.ranked_searches for part in parts])
    propensities = estimate_propensities(
        bool(positives.rank.any()), settings.eta, shuffled, ranked_searches
    )
    choices = [part.choices for part in parts if part.choices]
    logged = [partition.day for partition in run.partitions_on(run.window.days)]
    holdout = Holdout(
        days=HoldoutDays.of(run.window, logged, [partition.day for partition in partitions]),
        positives=positives,
        slice_keys=slice_keys,
        pages=joined([part.pages for part in parts]),
        against_reference=against_reference,
        timing=timing,
        coverage=coverage.coverage_of(joined(choices), propensities.etas[1]) if choices else None,
        unordered=sum(part.unordered for part in parts),
        rows=_numbered(rows) if (rows := [p.rows for p in parts if p.rows is not None]) else None,
    )
    return holdout, propensities


def _score(
    store: Store,
    recipe: Recipe,
    partition: Partition,
    baseline: Baseline,
    rankers: Mapping[str, Ranker],
    parts: int,
) -> _Scored:
    """One of so many `parts` of the holdout, which share the limits on what is kept."""
    roles, metric = recipe.logs.columns, recipe.metric
    with open_partition(store, partition, recipe) as file:
        values = file.values
        labels = labels_of(values, partition)
        price, served = values.finite(roles.price), values.finite(roles.score)
        ranked = ~np.asarray(values.logged("_rl_randomised"))
        scores = {"baseline": np.zeros(values.length, np.float32)} | {
            role: np.concatenate([ranker.scores(chunk) for chunk in file.chunks()])
            for role, ranker in rankers.items()
        }
        order, known = baseline.order(values, labels, scores["baseline"])
        labels = replace(labels, grade=labels.grade * known)
        facts, choices = _facts(values, labels, recipe, partition), None
        if coverage.logged_by_hosts(values):
            choices = _choices(values, partition, baseline, rankers, parts)
        worth, rows = revenue_weights(values, metric), None
        if recipe.gate.guards:
            drawn = known & (labels.search % (1 + known.sum() * parts // MAX_GUARD_ROWS) == 0)
            rows = _rows(values, drawn, labels, scores["candidate"], order)
    ours = Ranking.of(
        labels.search, scores["candidate"], np.where(known, price, np.nan), metric.cutoff
    )
    theirs = Ranking.of(labels.search, order, price, metric.cutoff)
    against_reference = None
    if "reference" in scores:
        pinned = Ranking.of(labels.search, scores["reference"], price, metric.cutoff)
        against_reference = AgainstReference(
            Positives.of(labels, ours.discount, pinned.discount, metric, worth),
            Pages.of(labels, ours, pinned),
        )

    # Where no score was logged, the baseline's serves, if it is what ranked these searches.
    ordering = served if np.isfinite(served).any() else scores["baseline"]
    first = labels.search <= labels.search[: MAX_ROWS // parts][-1]
    sample = Labels(**{name: column[first] for name, column in vars(labels).items()})
    return _Scored(
        Positives.of(labels, ours.discount, theirs.discount, metric, worth),
        against_reference,
        Pages.of(labels, ours, theirs),
        RankedSearches.of(sample, ordering[first], ranked[first]),
        facts,
        choices,
        unordered=len(np.unique(labels.search[~known])),
        rows=rows,
    )


def _rows(
    values: Values, drawn: Flags, labels: Labels, ours: ArrayLike, theirs: Floats
) -> pa.Table:
    """For a team's own guards. Ties fall at random, and the same way for both rankers."""
    sample, search = values.take(np.flatnonzero(drawn)), labels.search[drawn]
    names = [name for name in values.columns if not name.startswith("_rl_") and name != UNSHOWN]
    ours, lots = np.asarray(ours)[drawn], np.random.default_rng(0).random(len(search))
    ranks = {
        name: np.argsort(np.lexsort((lots, -scores, search))) - np.searchsorted(search, search) + 1
        for name, scores in (("candidate_rank", ours), ("baseline_rank", theirs[drawn]))
    }
    added = {"search_number": np.diff(search, prepend=-1) > 0, "candidate_score": ours, **ranks}
    return pa.table({name: decoded(sample.logged(name)) for name in names} | added)


def _numbered(parts: Sequence[pa.Table]) -> pa.Table:
    """Until now, `search_number` has only marked each search's first row."""
    rows = pa.concat_tables(parts, promote_options="default")
    numbers = np.cumsum(rows["search_number"]) - 1
    return rows.drop_columns("search_number").append_column("search_number", [numbers])


def _choices(
    values: Values,
    partition: Partition,
    baseline: Baseline,
    rankers: Mapping[str, Ranker],
    parts: int,
) -> coverage.Choices:
    def score(rows: Values) -> tuple[Floats, Floats]:
        theirs = rankers["baseline"].scores(rows) if baseline.file else np.zeros(rows.length)
        order, _ = baseline.order(rows, labels_of(rows, partition), theirs)
        return rankers["candidate"].scores(rows).astype(np.float64), order

    numeric, categorical = feature_names(rankers["candidate"].model)
    most = -(-coverage.MAX_SEARCHES // parts)
    return coverage.read_choices(values, most, numeric + categorical, score)


def _facts(values: Values, labels: Labels, recipe: Recipe, partition: Partition) -> pa.Table:
    count = recipe.gate.new_if_zero
    if count and not values.has(count):
        raise RefusedError(
            f'gate.new_if_zero names "{count}", which the logs of {partition.day} lack. '
            'Fix the config, then clear "extract".'
        )
    positives = values.take(np.flatnonzero(labels.grade))
    market = decoded(positives.keys(recipe.logs.columns.market))
    guest = positives.logged("_rl_guest")
    return pa.table(
        {
            "market": pc.utf8_slice_codeunits(market.fill_null(""), 0, 64),
            "named": guest.is_valid(),
            "guest": hashes(guest),
            "listing": hashes(positives.logged("_rl_listing")),
            "zero": np.nan_to_num(positives.finite(count)) == 0,
        }
    )


def _with_training_days(
    store: Store, run: Run, facts: pa.Table
) -> tuple[SliceKeys, ShuffledPositives]:
    """New is what the training days did not have. Shuffled searches are the holdout's too."""
    market, new_guest, guest, listing, zero = (column.to_numpy() for column in facts.columns)
    new_listing, shuffled = np.ones(len(listing), bool), []
    for partition in run.partitions_on(run.window.train):
        seen = exposure_of(store, run, partition)
        shuffled.append(seen.shuffled)
        new_guest = new_guest & ~np.isin(guest, seen.guests)
        new_listing &= ~np.isin(listing, seen.listings)
    shuffled += [
        exposure_of(store, run, own).shuffled for own in run.partitions_on(run.window.holdout)
    ]
    new_listing = zero if run.recipe.gate.new_if_zero else new_listing
    return SliceKeys(market.astype(str), new_listing, new_guest), joined(shuffled)
