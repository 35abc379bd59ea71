"""Optional stage: publish the rate tables of the next two days, from logs that passed `check`."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from itertools import islice

from rankloop_core.proto.signals_pb2 import Rate
from rankloop_core.records import Record, read_record, write_file, write_record
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.pointer_log import rollback_targets
from rankloop_core.records.runs import Run
from rankloop_core.records.signals import CurrentRates, PublishedRateTable
from rankloop_core.store import Store, layout
from rankloop_deploy.registry import serve_rates
from rankloop_model.signals.rate_tables import DELAY_DAYS, rates_of, table_of, table_version
from rankloop_tasks.stages.check import require_passed


class RatesPublished(Record):
    day: date
    published: bool
    reason: str | None = None
    """Why not."""
    keys: dict[str, int]
    """How many the newest table of each of the config's rates has."""

    def __str__(self) -> str:
        if not self.published:
            return f"No rate table was published. {self.reason}"
        sizes = "".join(f" {name} has {count:,} keys." for name, count in self.keys.items())
        return f"Hosts have the rates until {self.day + timedelta(DELAY_DAYS)}.{sizes}"


def rates(store: Store, run: Run) -> RatesPublished:
    """For the config's rates, and for those of each model that hosts have or may go back to."""
    require_passed(store, run)
    wanted = *served_rates(store, run.rollback_targets), *rates_of(run.recipe)
    keys, reason = dict[str, int](), None
    if not wanted:
        reason = "Neither the config nor a model in use has a rate."
    elif run.day > max([datetime.now(UTC).date(), *(part.day for part in run.partitions)]):
        reason = f"{run.day} has not come, and its tables would keep out those of the days before."
    else:
        is_served, keys = publish_tables(store, run, wanted)
        reason = None if is_served else "Hosts have those of a later run."
    own = {rate.name: keys[rate.id] for rate in rates_of(run.recipe) if keys}
    outcome = RatesPublished(day=run.day, published=reason is None, reason=reason, keys=own)
    if wanted:
        write_record(store, run.key("rates"), outcome)
    return outcome


def publish_tables(store: Store, run: Run, wanted: Iterable[Rate]) -> tuple[bool, dict[str, int]]:
    """Returns whether hosts now use them, and how many keys each rate's newest table has."""
    keys, tables = {}, []
    for rate in {rate.id: rate for rate in wanted}.values():
        for ahead in range(1, DELAY_DAYS + 1):
            table, keys[rate.id] = _store_table(store, run, rate, run.day + timedelta(ahead))
            tables.append(table)
    return serve_rates(store, CurrentRates(day=run.day, tables=tuple(tables))), keys


def served_rates(store: Store, models_back: int) -> list[Rate]:
    """Those of the live model, the challenger, the reference and so many rollback targets."""
    pointer = read_pointer(store)
    challenger = pointer.experiment.challenger if pointer.experiment else None
    targets = islice(rollback_targets(store, pointer), models_back)
    models = filter(None, (pointer.live, challenger, pointer.reference, *targets))
    found = []
    for version in dict.fromkeys(model.version for model in models):
        manifest = read_record(store, layout.MODEL_MANIFEST(version=version), ModelManifest)
        run = manifest and read_record(store, layout.RUN(day=manifest.day, run=manifest.run), Run)
        found += rates_of(run.recipe) if run else []
    return found


def _store_table(store: Store, run: Run, rate: Rate, day: date) -> tuple[PublishedRateTable, int]:
    """Also returns how many keys it has."""
    version = table_version(rate, day, run.recipe, run.logged or run.partitions)
    table, key = table_of(store, run, rate, day), layout.RATE_TABLE(day=day, version=version)
    sha256 = write_file(store, key, table.SerializeToString())
    published = PublishedRateTable(rate=rate.id, day=day, version=version, sha256=sha256)
    return published, len(table.keys) // 8
