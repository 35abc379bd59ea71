"""Fills the pages' templates. All text is escaped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from rankloop_core.health.alarms import health_of
from rankloop_core.health.answer import Alarm, Health
from rankloop_core.health.overview import Overview
from rankloop_core.wording import counted, moment
from rankloop_dags.page.plot import plot_of
from rankloop_dags.page.schedule import Schedule

_TEMPLATES = Environment(
    loader=PackageLoader("rankloop_dags.page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"counted": counted, "moment": moment, "plot_of": plot_of}


@dataclass(frozen=True)
class Panel:
    """One config's part of the page."""

    name: str
    health: Health
    seen: Overview | None = None
    """None if the store cannot be read."""

    @classmethod
    def of(cls, name: str, seen: Overview) -> "Panel":
        return cls(name, health_of(seen), seen if seen.found else None)

    def with_schedule(self, schedule: Schedule) -> "Panel":
        """Its alarms come first, since an old model or an empty store may follow from them."""
        alarms = (*schedule.alarms(self.seen), *self.health.alarms)
        return replace(self, health=Health(at=self.health.at, alarms=alarms))

    @classmethod
    def of_broken(cls, dag_id: str, cause: str) -> "Panel":
        what = "A config cannot be used, so it has no runs, no watch and no forms."
        alarm = Alarm(check="runs", cause=what, next_step=cause)
        return cls(dag_id, Health(at=datetime.now(UTC), alarms=(alarm,)))


def render(panels: Sequence[Panel], nonce: str = "") -> str:
    """The status page. A loop that is not well comes first."""
    order = "critical", "warning", "ok"
    worst_first = sorted(panels, key=lambda panel: (order.index(panel.health.state), panel.name))
    return _TEMPLATES.get_template("status.html").render(panels=worst_first, nonce=nonce)


def render_form(**facts: object) -> str:
    return _TEMPLATES.get_template("form.html").render(facts)
