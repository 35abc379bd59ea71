"""The demo's report: one HTML file that needs no other."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rankloop_core.disk import writing_to
from rankloop_demo.story import RESULTS_SHOWN, Story


def write_report(story: Story, credit: str, folder: Path) -> Path:
    pages = Environment(
        loader=PackageLoader("rankloop_demo", "pages"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    pages.filters |= {"count": "{:,.0f}".format, "signed": "{:+.1%}".format}
    html = pages.get_template("report.html").render(
        story=story,
        stopped=sum(bool(day.ran and day.ran.failures) for day in story.days),
        rates=[day.traffic.bookings.total() / max(day.traffic.searches, 1) for day in story.days],
        results_shown=RESULTS_SHOWN,
        credit=credit,
    )
    path = folder / "report.html"
    with writing_to(path):
        path.write_text(html, encoding="utf-8")
    return path
