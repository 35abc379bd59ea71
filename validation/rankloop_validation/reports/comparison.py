"""The leaderboard of several kinds of model, as a table and as a page."""

from collections.abc import Callable

from markupsafe import Markup

from rankloop_validation.comparison import Interval, Leaderboard, LeaderboardRow
from rankloop_validation.explain.searches import TOP
from rankloop_validation.recommendation import Recommendation
from rankloop_validation.reports.pages import render


def table(leaderboard: Leaderboard) -> list[list[str]]:
    """A row of headings, then a row for each kind."""
    reference = leaderboard.reference

    def paired(model: LeaderboardRow, interval: Interval | None) -> str:
        return "reference" if model.kind == reference else str(interval)

    def overlap(model: LeaderboardRow) -> str:
        shared = model.overlap[reference]
        return "" if shared is None else f"{shared:.0%}"

    weighted: dict[str, Callable[[LeaderboardRow], str]] = {
        "Weighted": lambda m: f"{m.weighted_ndcg:.4f}",
        "Weighted change": lambda m: paired(m, m.weighted_paired),
    }
    columns: dict[str, Callable[[LeaderboardRow], str]] = {
        "Kind": lambda m: m.kind,
        "NDCG": lambda m: f"{m.ndcg:.4f}",
        "Change": lambda m: paired(m, m.paired),
        **(weighted if leaderboard.models[0].weighted_paired else {}),
        "Gap": lambda m: f"{m.gap:+.4f}",
        "Overlap": overlap,
        "Training": lambda m: f"{m.training_seconds:,.1f} s",
        "Scoring": lambda m: f"{m.scoring_microseconds:,.0f} µs",
    }
    return [list(columns), *([cell(m) for cell in columns.values()] for m in leaderboard.models)]


def page(about: str, leaderboard: Leaderboard, recommendation: Recommendation) -> Markup:
    """`about` says which days the kinds were trained and judged on."""
    return render(
        "comparison.html",
        about=about,
        leaderboard=leaderboard,
        table=table(leaderboard),
        recommendation=recommendation,
        top=TOP,
    )
