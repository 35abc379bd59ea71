"""An explanation as a section of a page.

A feature's two small plots are drawn by the template. There may be hundreds, and matplotlib takes
a tenth of a second for each.
"""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from rankloop_validation.explain.explanation import Change, Explanation
from rankloop_validation.explain.influence import least_influence
from rankloop_validation.explain.neighbourhoods import CityMap
from rankloop_validation.explain.searches import TOP
from rankloop_validation.reports.pages import render


@dataclass(frozen=True)
class Against:
    """The model that the explained one is set beside."""

    name: str
    explanation: Explanation
    change: Change


@dataclass(frozen=True)
class Findings:
    searches: int
    explanation: Explanation
    against: Against | None
    city_map: CityMap | None


def section(findings: Findings) -> Markup:
    """The part that a run's report and the page of `rankloop explain` share."""
    features = findings.explanation.features.values()
    city_map = findings.city_map
    return render(
        "explanation.html",
        **vars(findings),
        least_influence=least_influence(len(features)),
        top=TOP,
        # One scale for all features, so that a flat curve looks flat.
        reach=float(np.ceil(max(1, *(np.quantile(np.abs(f.curves), 0.98) for f in features)))),
        map_svg=_map(city_map, findings.explanation.spread) if city_map else None,
    )


def page(version: str, about: str, findings: Findings) -> Markup:
    return render("explanation_page.html", version=version, about=about, section=section(findings))


def _map(city: CityMap, spread: float) -> Markup:
    from rankloop_validation.reports.charts import GREY, chart  # matplotlib is slow to import

    gains = city.preference / spread
    reach = max(np.abs(gains).max(), 0.1)
    longitude = np.unwrap(np.append(city.longitude[0], city.longitude), period=360)[1:]
    with chart(4.4, 4.4) as drawn:
        colours = {"c": gains, "cmap": "RdBu", "vmin": -reach, "vmax": reach}
        dots = drawn.axes.scatter(longitude, city.latitude, 26, edgecolors=GREY, lw=0.3, **colours)
        drawn.axes.set_aspect(1 / max(np.cos(np.radians(city.latitude.mean())), 0.01), "datalim")
        drawn.axes.set(xlabel="Longitude", ylabel="Latitude")
        drawn.axes.ticklabel_format(useOffset=False)
        drawn.axes.locator_params(nbins=4)
        drawn.axes.figure.colorbar(dots, label="Gain in score", location="bottom")
    return drawn.svg
