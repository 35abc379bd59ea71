"""A fixed population of searches, in which every ranker's true bookings are known exactly.

Holdouts are drawn from it, and judged by the gate's own code.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_core.config.gate import GateSettings
from rankloop_core.records.verdict import BaselineName, Decision
from rankloop_sandbox.guests import choose, click
from rankloop_sandbox.marketplace import RESULTS, Searches
from rankloop_sandbox.shop.browsing import Browsing
from rankloop_sandbox.truth import booking_chances, order_of
from rankloop_validation.gate.bias_from_ranked import MAX_ROWS, RankedSearches
from rankloop_validation.gate.case import AgainstReference, Holdout, Pages, Ranking
from rankloop_validation.gate.evidence import Labels, Positives, ShuffledPositives
from rankloop_validation.gate.holds import HoldoutDays
from rankloop_validation.gate.judge import judge
from rankloop_validation.gate.propensities import Propensities, estimate_propensities
from rankloop_validation.gate.slices import SliceKeys

_HOLDOUT_DAYS = HoldoutDays(judged=7, configured=7)


@dataclass(frozen=True)
class Population:
    searches: Searches
    new_guest: Flags
    """Of each row."""
    browsing: Browsing | None = None
    """None for the sandbox's own guests, who follow the position-based model."""

    def bookings(self, appeals: Floats) -> Floats:
        """Each search's chance of one, for results in the order shown."""
        if self.browsing is None:
            return booking_chances(appeals)
        return np.asarray(self.browsing.expected(expit(appeals), expit(appeals))[1].sum(axis=1))

    def react(self, appeals: Floats, random: np.random.Generator) -> tuple[Flags, Flags]:
        """Which results are clicked, and which are booked."""
        if self.browsing:
            return self.browsing.react(expit(appeals), expit(appeals), random)
        clicked = click(appeals, random)
        return clicked, choose(appeals, clicked, np.zeros(len(appeals)), random)

    def column(self, name: str) -> Floats:
        return np.asarray(self.searches.table[name].to_numpy())

    @cached_property
    def slice_keys(self) -> SliceKeys:
        return SliceKeys(
            self.column("city").astype(str), self.column("reviews") == 0, self.new_guest
        )


@dataclass(frozen=True)
class Ranker:
    population: Population
    scores: Floats

    @cached_property
    def bookings(self) -> float:
        shown = np.take_along_axis(self.population.searches.appeals, self.order, 1)
        return float(self.population.bookings(shown).mean())

    @cached_property
    def order(self) -> Ints:
        return order_of(self.population.searches, self.scores)

    @cached_property
    def ranking(self) -> Ranking:
        search = np.arange(len(self.scores)) // RESULTS
        return Ranking.of(search, self.scores, self.population.column("price"))


@dataclass(frozen=True)
class Logs:
    """One holdout, which the live model ranked."""

    live: Ranker
    drawn: Ints
    """Each search's place in the population."""
    rows: Ints
    """Each positive's row in the population."""
    positives: Labels
    propensities: Propensities

    def judge(
        self,
        candidate: Ranker,
        reference: Ranker | None = None,
        baseline: BaselineName = "the live model",
    ) -> Decision:
        """With the default settings, but for `gate.new_if_zero = "reviews"`.

        Rankers are only scores here, so none has a scoring time.
        """
        positives, pages = self._against(candidate, self.live)
        slice_keys = vars(self.live.population.slice_keys)
        pinned = AgainstReference(*self._against(candidate, reference)) if reference else None
        holdout = Holdout(
            days=_HOLDOUT_DAYS,
            positives=positives,
            slice_keys=SliceKeys(
                **{name: column[self.rows] for name, column in slice_keys.items()}
            ),
            pages=pages,
            against_reference=pinned,
        )
        return judge(holdout, self.propensities, GateSettings(), baseline)

    def _against(self, candidate: Ranker, other: Ranker) -> tuple[Positives, Pages]:
        ours, theirs = candidate.ranking, other.ranking
        positives = Positives.of(
            self.positives, ours.discount[self.rows], theirs.discount[self.rows]
        )
        return positives, Pages(
            unit=np.arange(len(self.drawn), dtype=np.uint64),
            finite=ours.finite[self.drawn],
            several=np.ones(len(self.drawn), bool),
            candidate_tied=ours.tied[self.drawn],
            baseline_tied=theirs.tied[self.drawn],
            price_shift=(ours.top_price - theirs.top_price)[self.drawn],
        )


def draw_logs(
    live: Ranker,
    booked: int,
    randomised: float,
    random: np.random.Generator,
    logged_scores: Floats | None = None,
) -> Logs:
    """Searches at random, each by a guest of its own, until so many have been booked.

    `logged_scores` are what the logs give in place of the live model's own.
    """
    appeals = live.population.searches.appeals
    drawn = random.integers(len(appeals), size=int((booked + 6 * booked**0.5) / live.bookings))
    shuffled = random.random(len(drawn)) < randomised
    rows = live.order[drawn] + RESULTS * drawn[:, None]
    rows[shuffled] = random.permuted(rows[shuffled], axis=1)
    clicked, chosen = live.population.react(appeals.ravel()[rows], random)
    count = int(np.searchsorted(np.cumsum(chosen.any(axis=1)), booked)) + 1
    grades = np.where(chosen, 5, clicked)[:count].astype(np.uint8)

    search, place = np.nonzero(grades)
    positives = Labels(
        search, search.astype(np.uint64), grades[search, place], place + 1, chosen[search, place]
    )
    picked = shuffled[search]
    at_random = ShuffledPositives(
        positives.unit[picked],
        positives.rank[picked],
        positives.booked[picked],
        np.full(picked.sum(), RESULTS),
    )
    scores = live.scores if logged_scores is None else logged_scores
    ranked_searches = None if randomised else _ordered(grades, scores[rows[:count]])
    propensities = estimate_propensities(True, None, at_random, ranked_searches)
    return Logs(live, drawn[:count], rows[search, place], positives, propensities)


def _ordered(grades: np.ndarray, scores: Floats) -> RankedSearches:
    grades, scores = grades[: MAX_ROWS // RESULTS].ravel(), scores[: MAX_ROWS // RESULTS].ravel()
    search, place = np.divmod(np.arange(len(grades)), RESULTS)
    labels = Labels(search, search.astype(np.uint64), grades, place + 1, grades == 5)
    return RankedSearches.of(labels, scores, np.ones(len(grades), bool))
