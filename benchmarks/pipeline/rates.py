"""What three rates cost at one size: in the first run, and as a share of a new day's run."""

from datetime import timedelta
from pathlib import Path

from benchmarks.pipeline.sizes import FIRST_DAY, Cost, measured, new_site
from rankloop_core.records import Value

_RATES = "".join(
    f'\n[[features.rates]]\nname = "{event}s_{days}"\nevent = "{event}"\nby = ["listing_id"]\n'
    f"days = {days}\n"
    for event, days in (("click", 7), ("click", 28), ("booking", 28))
)


class RateCosts(Value):
    days: int
    stages: dict[str, Cost]
    """Those that rates add, in the first run."""
    new_day: Cost
    new_day_without: Cost

    def overhead(self, clock: str) -> float:
        return float(getattr(self.new_day, clock) / getattr(self.new_day_without, clock) - 1)


def rate_costs(folder: Path, logs: Path, rows: int, days: int) -> RateCosts:
    """The new day is a whole `rankloop run`, in a store that has the days before it."""
    last, new = (FIRST_DAY + timedelta(days + ahead) for ahead in (-1, 0))
    stages, new_day = {}, {}
    for name, settings in (("without", ""), ("with", _RATES)):
        (site := folder / name).mkdir()
        withheld = new_site(site, logs, rows, days, settings)
        for stage in ("extract", "history", "build", "check", "rates"):
            stages[stage] = measured(site, stage, last, f"{days} days {name} rates")[0]
        withheld.rename(site / f"logs/{new}.csv")
        new_day[name] = measured(site, "run", new, f"a new day {name} rates")[0]
    return RateCosts(
        days=days,
        stages={stage: stages[stage] for stage in ("history", "rates")},
        new_day=new_day["with"],
        new_day_without=new_day["without"],
    )
