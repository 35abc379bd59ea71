import numpy as np
import pytest

from rankloop_validation.comparison import Interval, Leaderboard, LeaderboardRow
from rankloop_validation.recommendation import recommend


def board(reach=0.01, slow="", **changes):
    """Each other kind's change against dnn, with 95% bounds of this reach."""

    def row(kind, change, reach):
        return LeaderboardRow.model_construct(
            kind=kind,
            paired=Interval(change=-change, low=-1, high=1),
            weighted_paired=Interval(change=change, low=change - reach, high=change + reach),
            scoring_microseconds=300 if kind == slow else 100,
        )

    rows = [row("dnn", 0, 0), *(row(kind, change, reach) for kind, change in changes.items())]
    rows.sort(key=lambda row: -row.judged.change)
    return Leaderboard.model_construct(reference="dnn", eta_source="config", models=rows)


@pytest.mark.parametrize(
    ("found", "kind", "words"),
    [
        (board(gbdt=0.011), "gbdt", "beats dnn by 1.10%, and by at least 0.10%"),
        # With two comparisons the bound reaches 1.960 / 1.645 times as far.
        (board(gbdt=0.011, blend=0), "dnn", "gbdt may be, at +1.10% with 95% bounds of -0.09%"),
        (board(gbdt=0.02, blend=0.03, slow="blend"), "blend", "3.0 times as long to score"),
        (board(gbdt=-0.04, reach=0.05), "dnn", "gbdt looks worse, at -4.00% with 95% bounds"),
        (board(gbdt=-0.02), "dnn", "Every other kind is worse"),
        (board(gbdt=0.001, reach=0.002), "dnn", "No other kind gains as much as 0.5%"),
        (board(), None, "Add another kind"),
    ],
)
def test_a_change_of_kind_is_recommended_only_where_it_is_shown_to_gain(found, kind, words):
    advice = recommend(found, "dnn", 0.005)
    assert (advice.kind, words in advice.reason) == (kind, True), advice


def test_no_change_is_recommended_away_from_a_kind_that_was_not_compared():
    assert recommend(board(gbdt=0.1), "blend", 0.005).kind is None


def test_among_equal_kinds_a_change_is_recommended_once_in_twenty_times():
    draws = np.random.default_rng(0).normal(0, 0.01 / 1.645, (1000, 6))
    boards = (board(**dict(zip("abcdef", changes, strict=True))) for changes in draws)
    assert 0.03 < np.mean([recommend(each, "dnn", 0.005).kind != "dnn" for each in boards]) < 0.07
