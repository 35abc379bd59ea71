"""One size: its logs, each stage and each peer in a fresh process, and then one more day."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

from rankloop_core.records import Value

STAGES = ("extract", "build", "check", "train", "gate")
FIRST_DAY = date(2026, 3, 1)

# Early stopping would give each size its own number of passes over the data.
_FIXED_WORK = "\n[model]\nmax_epochs = 1\ntrees = { max_trees = 20 }\n"
_COPY = "import duckdb; duckdb.sql(\"COPY (FROM read_csv('logs/*.csv')) TO 'copy.parquet'\")"


class Cost(Value):
    seconds: float
    cpu_seconds: float
    peak_gb: float


class Size(Value):
    days: int
    rows: int
    columns: int
    stages: dict[str, Cost]
    copy_to_parquet: Cost
    checks: dict[str, Cost]
    """Ours and the peer's, without the imports, which are the same."""
    bytes: dict[str, int]
    new_day: dict[str, Cost]
    new_day_only: bool
    """Whether one more day's run wrote partitions and datasets of that day and of no other."""

    def extract_ratio(self, clock: str) -> float:
        return float(getattr(self.stages["extract"], clock) / getattr(self.copy_to_parquet, clock))

    def check_speedup(self, clock: str) -> float:
        return float(getattr(self.checks["peer"], clock) / getattr(self.checks["ours"], clock))


def new_site(site: Path, logs: Path, rows: int, days: int, settings: str = "") -> Path:
    """With a window of so many days, and their logs. Returns the next day's, which is withheld."""
    _run("logs", site, "-m", "benchmarks.pipeline.site", logs, rows, days + 1)
    config = site / "rankloop.toml"
    windowed = re.sub(r"train_days = \d+", f"train_days = {days - 1}", config.read_text())
    windowed = re.sub(r"holdout_days = \d+", "holdout_days = 1", windowed)
    config.write_text(windowed + _FIXED_WORK + settings)
    return (site / f"logs/{FIRST_DAY + timedelta(days)}.csv").rename(site / "withheld.csv")


def run_size(site: Path, logs: Path, rows: int, days: int, stages: Sequence[str]) -> Size:
    last, new = (FIRST_DAY + timedelta(days + ahead) for ahead in (-1, 0))
    withheld = new_site(site, logs, rows, days)

    copy = _run(f"{days} days: DuckDB's copy", site, "-c", _COPY)[0]
    costs, checks, said = {}, {}, {}
    for stage in stages:
        costs[stage], said[stage] = _stage(site, stage, last, f"{days} days")
    if "check" in stages:
        peer, result = _run("row-level checks", site, "-m", "benchmarks.pipeline.row_checks")
        checks = {
            "ours": costs["check"].model_copy(update=json.loads(said["check"])),
            "peer": peer.model_copy(update=json.loads(result)),
        }
    sizes = {"logs": _bytes(site / "logs"), **{p.name: _bytes(p) for p in site.glob("store/*/")}}

    before = set(site.glob("store/*/day=*/**/*.*"))
    with withheld.rename(site / f"logs/{new}.csv").open() as file:
        columns = len(file.readline().split(","))
    daily = [stage for stage in stages if stage in ("extract", "build")]
    new_day = {stage: _stage(site, stage, new, "a new day")[0] for stage in daily}
    written = set(site.glob("store/*/day=*/**/*.*")) - before
    return Size(
        days=days,
        rows=json.loads(said["extract"])["rows"],
        columns=columns,
        stages=costs,
        copy_to_parquet=copy,
        checks=checks,
        bytes=sizes,
        new_day=new_day,
        new_day_only={path.relative_to(site).parts[2] for path in written} == {f"day={new}"},
    )


def _stage(site: Path, stage: str, day: date, label: str) -> tuple[Cost, str]:
    if stage == "check":
        return _run(f"{label}: check", site, "-m", "benchmarks.pipeline.our_checks", day)
    return measured(site, stage, day, label)


def measured(site: Path, stage: str, day: date, label: str) -> tuple[Cost, str]:
    """One command of rankloop, and what it printed."""
    rankloop = Path(sys.executable).with_name("rankloop")
    return _run(f"{label}: {stage}", site, rankloop, stage, "--day", day, "--json")


def _run(label: str, site: Path, *arguments: object) -> tuple[Cost, str]:
    """This process stays small, because a child's peak memory starts at its parent's."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "RANKLOOP_CONFIG": str(site / "rankloop.toml"),
    }
    started = time.monotonic()
    with subprocess.Popen(command, cwd=site, env=environment, stdout=subprocess.PIPE) as child:
        said = child.stdout.read().decode() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{label} failed: {said}")
    cost = Cost(
        seconds=round(time.monotonic() - started, 2),
        cpu_seconds=round(usage.ru_utime + usage.ru_stime, 2),
        peak_gb=round(usage.ru_maxrss * 1024 / 1e9, 2),
    )
    print(f"{label}: {cost}", file=sys.stderr)
    return cost, said


def _bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
