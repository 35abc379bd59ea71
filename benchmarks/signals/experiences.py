"""The three stages of examples/experiences, trained on the same logs."""

from datetime import date, timedelta
from pathlib import Path

from benchmarks.signals.rankers import Exam, lift
from benchmarks.signals.site import TableSite, ranker
from benchmarks.signals.table_host import TableHost
from rankloop_core.config import load_config
from rankloop_sandbox.experiences.simulation import Experiences
from rankloop_sandbox.experiences.travellers import Outing

STAGES = sorted((Path(__file__).parents[2] / "examples/experiences").glob("*.toml"))

_FIRST_DAY = date(2026, 4, 6)
# Until travellers return as often as they arrive.
_WARM_UP_DAYS = 4


def measure(folder: Path, seed: int, searches: int, train_days: int) -> dict[str, float]:
    window = {"train_days": train_days, "holdout_days": 1}
    model = ranker(seed)
    sites = [TableSite.like(load_config(s), folder, window=window, model=model) for s in STAGES]
    world = Experiences(_FIRST_DAY, searches, seed)
    for _ in range(_WARM_UP_DAYS + train_days + 1):
        supply = world.supply
        host = TableHost(sites[0].config, world.today, supply.snapshot(), supply.taken)
        exam = Exam(world.today, host)

        def watch(search: str, outing: Outing, exam: Exam = exam) -> None:
            exam.add(search, world.appeals(outing, exam.host.candidates[search]), outing.bar)

        is_last = world.today == _FIRST_DAY + timedelta(_WARM_UP_DAYS + train_days)
        world.live_a_day(host, watch if is_last else None)
        sites[0].log(exam.day, host.log())
    item, personal, query = (exam.bookings(exam.trained(site)) for site in sites)
    return {
        "experiences_lift": lift(query, item),
        "item_stage_lift": lift(item, exam.bookings(exam.formula(sites[0]))),
        "personal_stage_lift": lift(personal, item),
        "query_stage_lift": lift(query, personal),
    }
