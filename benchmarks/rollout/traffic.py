"""Traffic drawn from a population of searches, in the forms that the gate and the rollout take."""

from dataclasses import dataclass

import numpy as np

from benchmarks.rollout.candidates import Ranker
from rankloop_core.config import Config
from rankloop_core.records.verdict import Decision
from rankloop_sandbox.cities import Flags, Floats, Ints
from rankloop_sandbox.shop.searches import CANDIDATES, PAGE_SIZE, Searches
from rankloop_sandbox.shop.simulation import Shop
from rankloop_validation.gate.case import Holdout, Pages, Ranking
from rankloop_validation.gate.coverage import MAX_SEARCHES, Choices, coverage_of
from rankloop_validation.gate.evidence import Labels, Positives, ShuffledPositives
from rankloop_validation.gate.holds import HoldoutDays
from rankloop_validation.gate.judge import judge
from rankloop_validation.gate.propensities import estimate_propensities
from rankloop_validation.gate.slices import SliceKeys


@dataclass(frozen=True)
class Traffic:
    shop: Shop
    population: Searches
    random: np.random.Generator

    def draw(self, days: float) -> tuple[Ints, Ints]:
        """Each search's place in the population, and its guest. The two are independent."""
        count, activity = round(days * self.shop.searches_a_day), self.shop.guests.activity
        guest = np.repeat(np.arange(len(activity)), self.random.multinomial(count, activity))
        return self.random.integers(len(self.population), size=count), guest

    def react(self, search: Ints, pages: Ints) -> tuple[Flags, Flags]:
        population, shown = self.population, (search[:, None], pages)
        return population.browsing.react(
            population.wants[shown], population.buys[shown], self.random
        )


def gate_decision(traffic: Traffic, live: Ranker, candidate: Ranker, config: Config) -> Decision:
    """On a holdout that the live model ranked, in the full window of a site that has long run."""
    window, share = config.window, config.search.randomised_share
    search, guest = traffic.draw(window.holdout_days)
    places = np.tile(np.arange(PAGE_SIZE), (len(search), 1))
    shuffled = traffic.random.random(len(search)) < share
    places[shuffled] = traffic.random.permuted(places[shuffled], axis=1)
    labels, useful = _labels(guest, *traffic.react(search, live.pages[search[:, None], places]))
    ours, theirs = (_ranking(r, live, search[useful], places[useful]) for r in (candidate, live))

    search, guest = traffic.draw(share * (window.train_days + window.holdout_days))
    pages = traffic.random.permuted(live.pages[search], axis=1)
    at_random = ShuffledPositives.of(_labels(guest, *traffic.react(search, pages))[0])
    propensities = estimate_propensities(True, None, at_random)

    positives = Positives.of(labels, ours.discount, theirs.discount)
    nobody = np.zeros(len(positives.unit), bool)
    explored = traffic.draw(config.search.explore_share * window.holdout_days)[0][:MAX_SEARCHES]
    holdout = Holdout(
        days=HoldoutDays(judged=window.holdout_days, configured=window.holdout_days),
        positives=positives,
        slice_keys=SliceKeys(np.full(len(nobody), ""), nobody, nobody),
        pages=Pages.of(labels, ours, theirs),
        coverage=coverage_of(_choices(explored, live, candidate), propensities.etas[1]),
    )
    return judge(holdout, propensities, config.gate, "the live model")


def _ranking(ranker: Ranker, live: Ranker, search: Ints, places: Ints) -> Ranking:
    """Of these searches' logged pages. Each of the population's is sorted once."""
    scores = np.take_along_axis(ranker.scores, live.pages, 1).ravel()
    every = Ranking.of(np.arange(len(scores)) // PAGE_SIZE, scores, np.full(len(scores), np.nan))
    discounts = every.discount.reshape(-1, PAGE_SIZE)[search[:, None], places].ravel()
    return Ranking(discounts, every.finite[search], every.tied[search], every.top_price[search])


def _labels(guest: Ints, clicked: Flags, booked: Flags) -> tuple[Labels, Flags]:
    """Of the searches that have a click, and which those are."""
    useful = np.asarray(clicked.any(axis=1))
    search, place = np.indices(clicked[useful].shape).reshape(2, -1)
    grade = (clicked + 4 * booked)[useful].ravel().astype(np.uint8)
    unit = guest[useful][search].astype(np.uint64)
    return Labels(search, unit, grade, place + 1, booked[useful].ravel()), useful


def _choices(explored: Ints, live: Ranker, candidate: Ranker) -> Choices:
    on_page = np.zeros((len(explored), CANDIDATES), bool)
    np.put_along_axis(on_page, live.pages[explored, :-1], True, axis=1)  # the last gives way
    return Choices(
        opens_search=np.arange(on_page.size) % CANDIDATES == 0,
        page_size=np.full(on_page.size, PAGE_SIZE),
        count=np.ones(on_page.size),
        on_page=on_page.ravel(),
        candidate=candidate.scores[explored].ravel(),
        baseline=live.scores[explored].ravel(),
    )


@dataclass(frozen=True)
class Drafts:
    """Each search's interleaved page before any coin is tossed: the live model leads each pair."""

    results: Ints
    """One more than a page, since the last pair may not fit."""
    votes: Ints
    """1 for the challenger's pick, -1 for the live model's, and 0 for one of both."""

    @classmethod
    def of(cls, live: Ints, challenger: Ints) -> "Drafts":
        """As hosts do it: each round takes each ranker's best result that is not yet shown."""
        each, filled = np.arange(len(live)), np.zeros(len(live), int)
        results, votes = np.zeros((2, len(live), PAGE_SIZE + 2), int)
        shown = np.zeros((len(live), CANDIDATES), bool)
        while len(each := each[filled[each] < PAGE_SIZE]):
            its, ours = (
                pages[each, shown[each[:, None], pages[each]].argmin(axis=1)]
                for pages in (live, challenger)
            )
            pair, at = (its != ours).astype(int), filled[each]
            results[each, at], results[each, at + 1] = its, ours
            votes[each, at], votes[each, at + 1] = -pair, pair
            shown[each, its] = shown[each, ours] = True
            filled[each] += 1 + pair
        return cls(results[:, :-1], votes[:, :-1])

    def tossed(self, search: Ints, random: np.random.Generator) -> tuple[Ints, Floats]:
        """These searches' pages, and the vote of each place."""
        votes = self.votes[search]
        swaps = (votes < 0) & (random.random(votes.shape) < 0.5)
        places = (np.arange(PAGE_SIZE + 1) + swaps - np.roll(swaps, 1, axis=1))[:, :PAGE_SIZE]
        return self.results[search[:, None], places], np.take_along_axis(votes, places, 1).astype(
            np.float64
        )
