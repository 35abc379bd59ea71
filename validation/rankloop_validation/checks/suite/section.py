"""The checks' section of the run's report, with which their Data Docs begin too."""

from collections.abc import Sequence
from datetime import date

from markupsafe import Markup

from rankloop_core.wording import span
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.reports.pages import render

_PLOTTED = 12


def section(series: ProfileSeries, failures: Sequence[Failure], notes: Sequence[str]) -> Markup:
    """What was checked, each failure with its plots, and the decisions that applied."""
    plots: list[list[Markup]] = [[] for _ in failures]
    for at, failure in enumerate(failures[:_PLOTTED]):
        if failure.plot:
            from rankloop_validation.checks.suite.plots import draw  # most runs need no matplotlib

            plots[at] = draw(failure.plot, failure.feature or "")
    first_day = min(series.days, default=date.min)
    logged = series.dates(series.in_window & (series.rows[:, 0] > 0))
    return render(
        "checks.html",
        failures=list(zip(failures, plots, strict=True)),
        notes=notes,
        rows=series.rows[series.in_window, 0].sum(),
        dates=span(logged),
        earlier=(~series.in_window).sum(),
        markets=len(series.markets),
        rescored=sum(rows for rows, _, _ in series.scores.values()),
        excluded=series.excluded,
        acceptances=[one for one in series.acceptances if first_day <= one.since <= series.day],
    )
