"""Draws a failure: what was measured on each day, and the feature's distribution."""

import numpy as np
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from rankloop_validation.checks.findings import Plot
from rankloop_validation.reports.charts import BLUE, GREY, RED, chart


def draw(plot: Plot, feature: str) -> list[Markup]:
    """One SVG by day, and one of the distribution if the plot has shapes."""
    return [_by_day(plot), *([_shapes(plot, feature)] if plot.shapes else [])]


def _by_day(plot: Plot) -> Markup:
    days, values = np.array(plot.days, "datetime64[D]"), np.array(plot.values, float)
    bad = np.array(plot.bad)
    with chart() as drawn:
        axes = drawn.axes
        axes.plot(days, values, color=BLUE, marker=".", markersize=4, linewidth=1)
        axes.plot(days[bad], values[bad], "o", color=RED, markersize=4, label="Failed")
        if plot.baseline is not None:
            axes.axhline(plot.baseline, color=GREY, linestyle="--", linewidth=1, label="Usual")
        locator = AutoDateLocator(minticks=2, maxticks=7)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.set_title(plot.label, loc="left", fontsize=9)
        axes.legend()
    return drawn.svg


def _shapes(plot: Plot, feature: str) -> Markup:
    every = np.concatenate(list(plot.shapes.values()))
    every = every[np.isfinite(every)]
    wide = len(every) and every.min() > 0 and every.max() > 20 * every.min()
    edges = np.histogram_bin_edges(np.log(every) if wide else every, 40)
    edges = np.exp(edges + np.linspace(-1e-6, 1e-6, len(edges))) if wide else edges
    with chart() as drawn:
        axes = drawn.axes
        for (label, points), colour in zip(plot.shapes.items(), (BLUE, RED), strict=False):
            shares = np.histogram(points, edges)[0] / len(points)
            axes.stairs(shares, edges, fill=True, alpha=0.55, color=colour, label=label)
        if wide:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(f"Share of rows by {feature}", loc="left", fontsize=9)
        axes.legend()
    return drawn.svg
