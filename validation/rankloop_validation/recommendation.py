"""Which kind of model a comparison speaks for. A change of kind needs proof, and staying does not.

The best of several equal kinds would often clear its own 95% bound by luck. So each bound is
widened by Bonferroni's correction, as for a normal estimate.
"""

from statistics import NormalDist

from rankloop_core.records import Value
from rankloop_core.wording import counted, percent
from rankloop_validation.comparison import Interval, Leaderboard, LeaderboardRow

_ALPHA = 0.05
_NOTABLY_SLOWER = 2


class Recommendation(Value):
    kind: str | None
    """None if the comparison is no ground for a choice."""
    reason: str

    def __str__(self) -> str:
        return self.reason


def recommend(board: Leaderboard, configured: str, margin: float) -> Recommendation:
    """`configured` is the config's kind, and `margin` the least gain that is worth a change."""
    own = next(row for row in board.models if row.kind == board.reference)
    others = [row for row in board.models if row is not own]
    if own.kind != configured or not others:
        missing = "another kind" if own.kind == configured else f"{configured}, the config's kind,"
        reason = f"There is no recommendation yet. Add {missing} to --kinds."
        return Recommendation(kind=None, reason=reason)

    bounds = {row.kind: _corrected(row.judged, len(others)) for row in others}
    allowing = f", allowing for {counted(len(others), 'comparison')}" if others[1:] else ""
    if winner := next((row for row in others if bounds[row.kind].low > 0), None):
        gain = bounds[winner.kind]
        reason = (
            f'Set model.kind = "{winner.kind}". It beats {own.kind} by {gain.change:.2%}, and by '
            f"at least {gain.low:.2%} at 95%{allowing}. {_caveats(board, winner, own)}"
        )
        return Recommendation(kind=winner.kind, reason=reason)

    undecided = {kind: each for kind, each in bounds.items() if each.high >= margin}
    if all(each.high < 0 for each in bounds.values()):
        found = f"Every other kind is worse, at 95%{allowing}."
    elif not undecided:
        found = f"No other kind gains as much as {percent(margin)} on it, at 95%{allowing}."
    else:
        rival, best = max(undecided.items(), key=lambda pair: pair[1].change)
        measured = (
            f"at {best.change:+.2%} with 95% bounds of {best.low:+.2%} and {best.high:+.2%}"
            f"{allowing}"
        )
        found = "No other kind is shown to be better. " + (
            f"{rival} may be, {measured}. A longer holdout or an experiment would tell more."
            if best.change > 0
            else f"{rival} looks worse, {measured}."
        )
    return Recommendation(kind=own.kind, reason=f"Keep {own.kind}. {found}")


def _corrected(interval: Interval, comparisons: int) -> Interval:
    z = NormalDist().inv_cdf
    wider, change = z(_ALPHA / comparisons) / z(_ALPHA), interval.change
    low, high = (change + wider * (end - change) for end in (interval.low, interval.high))
    return Interval(change=change, low=low, high=high)


def _caveats(board: Leaderboard, winner: LeaderboardRow, own: LeaderboardRow) -> str:
    found = ["That is one day's split and one seed, and the gate will still judge each model."]
    if board.eta_source == "no positions":
        found.append("Without positions, NDCG favours whatever is most like the logged order.")
    if (slower := winner.scoring_microseconds / own.scoring_microseconds) > _NOTABLY_SLOWER:
        found.append(f"It takes {slower:.1f} times as long to score a search.")
    return " ".join(found)
