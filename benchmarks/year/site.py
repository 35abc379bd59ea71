"""A site whose hosts ship simulated events, and whose store ages through rankloop's own writers."""

import gzip
import json
import os
import random
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from rankloop_core.config import Config, load_config
from rankloop_core.config.columns import Term
from rankloop_core.log_names import day_in_name
from rankloop_core.naming import name_of
from rankloop_core.records import write_record
from rankloop_core.records.hosts import HostReport
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.readings import Readings
from rankloop_core.records.runs import Run, latest_run, start_run
from rankloop_core.records.verdict import Guard, Verdict
from rankloop_core.store import Store, layout, open_store
from rankloop_deploy.registry import roll_out
from rankloop_model.export.formula import formula_model
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.stages.extract import extract

HOSTS = 20
_SEARCHES_A_FILE, _RESULTS, _LISTINGS = 2, 8, 500
_EXTRACT_EVERY = 30
_CONFIG = """name = "year"
store = "store"
logs.format = "events"
features = { numeric = ["price"], categorical = ["city"] }
"""


@dataclass
class Site:
    folder: Path
    day: date
    """The last that hosts have shipped."""
    files_a_host: int
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def __post_init__(self) -> None:
        self.folder.mkdir()
        (self.folder / "rankloop.toml").write_text(_CONFIG)
        self.config: Config = load_config(self.folder / "rankloop.toml")
        self.store: Store = open_store(self.config.store)

    def age(self, days: int) -> None:
        """To be quick, it extracts a month at a time, and prunes only at the end."""
        for passed in range(days):
            self.ship()
            if passed % _EXTRACT_EVERY == 0 or passed == days - 1:
                extract(self.store, self.config, self.day)
            self.push()
        self._backdate()
        prune(self.store, self.config, datetime.now(UTC))

    def _backdate(self) -> None:
        """Give each file the time of its day, by which `prune` goes. Events would be read again."""
        runs = self.store.entries(layout.RUN.folder())
        days = {name_of(day): day for entry in runs if (day := day_in_name(entry.key))}
        for key in (entry.key for entry in self.store.entries("")):
            day = day_in_name(key) or days.get(Path(key).parent.name)
            if day and key.partition("/")[0] not in ("events", "hosts"):
                written = datetime.combine(day, time.max, UTC).timestamp()
                os.utime(self.store.address(key), (written, written))

    def ship(self) -> None:
        """The next day's files. Pods get new names each day, and one a week is lost."""
        self.day += timedelta(1)
        start = datetime.combine(self.day, time.min, UTC)
        for host in range(HOSTS):
            for at in range(self.files_a_host):
                begun = start + timedelta(at / self.files_a_host)
                name = f"{self.rng.getrandbits(128):032x}.jsonl"
                text = "".join(f"{json.dumps(event)}\n" for event in self._events(begun, host))
                self._put(layout.EVENTS(day=self.day, name=name), gzip.compress(text.encode()))
        if self.day.weekday() == 0:
            self.report(f"lost-{self.day}", start)

    def report(self, host: str, now: datetime) -> None:
        live, expiry = read_pointer(self.store).live_version, now + timedelta(minutes=3)
        said = HostReport(host=host, model=live, reported_at=now, expires_at=expiry)
        os.utime(self._put(layout.HOST_REPORT(host=host), said.to_bytes()), (now.timestamp(),) * 2)

    def push(self) -> None:
        """The day's run promotes a model of one weight. Nothing is trained or judged."""
        run = latest_run(self.store)
        if run.day != self.day:
            run = start_run(self.store, run.model_copy(update={"day": self.day}))
        version, digest = self._model(run)
        verdict = Verdict(
            verdict="promote",
            reasons=("The benchmark promotes every candidate.",),
            guards=(Guard(name="finite scores", outcome="passed", finding=""),),
            day=run.day,
            run=run.id,
            candidate=version,
            sha256=digest,
            against=read_pointer(self.store).baseline,
            judged_at=datetime.now(UTC),
        )
        write_record(self.store, verdict.key, verdict)
        pointer, step = roll_out(
            self.store, Readings(), self.config.policy, "bench", (run, version)
        )
        assert pointer.live_version == version, step.reason

    def _model(self, run: Run) -> tuple[str, str]:
        model = formula_model(run.recipe.model_copy(update={"formula": {"price": Term(weight=-1)}}))
        model.version = name_of(run.day)
        self.store.create(layout.MODEL(version=model.version), file := model.SerializeToString())
        manifest = ModelManifest(
            version=model.version,
            sha256=sha256(file).hexdigest(),
            day=run.day,
            run=run.id,
            last_training_day=run.day,
            datasets=(),
        )
        write_record(self.store, layout.MODEL_MANIFEST(version=model.version), manifest)
        return manifest.version, manifest.sha256

    def _events(self, begun: datetime, host: int) -> list[dict[str, Any]]:
        events, rng = [], self.rng
        for at in range(_SEARCHES_A_FILE):
            search = f"{begun:%Y%m%d%H%M%S}-{host}-{at}"
            head = {"time": (begun + timedelta(seconds=at)).isoformat(), "guest": f"g{search}"}
            results = [
                {"listing": f"l{listing}", "position": place, "values": {"price": 50 + listing}}
                for place, listing in enumerate(rng.sample(range(_LISTINGS), _RESULTS), 1)
            ]
            shown = {"request": {"city": f"c{host}"}, "results": results, "candidates": _LISTINGS}
            events.append({"id": search, **head, "search": shown})
            chosen = {"search": search, "listing": rng.choice(results)["listing"]}
            for kind in ("click", "booking")[: rng.choices(range(3), (6, 3, 1))[0]]:
                events.append({"id": f"{kind}-{search}", **head, kind: chosen})
        return events

    def _put(self, key: str, content: bytes) -> Path:
        """As a host does, less the wait for the disk."""
        (path := Path(self.store.address(key))).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path
