"""`rankloop erase`: takes guests out of the store and out of Redis, and keeps them out."""

import os
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

from rankloop_core.config import Config
from rankloop_core.config.columns import column_key
from rankloop_core.config.signals import personal_features
from rankloop_core.errors import RankloopError, RefusedError, UsageError
from rankloop_core.records import Value, read_record, update_record
from rankloop_core.records.erasures import (
    SECRET,
    Erased,
    Erasure,
    Erasures,
    read_erased,
    update_erased,
)
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.runs import Run
from rankloop_core.records.signals import read_rates
from rankloop_core.store import Store, layout
from rankloop_core.values.spelling import ROUNDED_ID, Spelling
from rankloop_core.wording import counted
from rankloop_ingest.erasure.id_files import USUAL_COLUMNS, read_ids
from rankloop_ingest.erasure.sifting import Sifted, sift_logs
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_model.signals.rate_tables import rates_of
from rankloop_tasks.privacy.derived import is_personal, learns_ids, runs_since
from rankloop_tasks.privacy.guest_history import (
    ADDRESS,
    remove_from_redis,
    reported_prefixes,
    usual_prefix,
)
from rankloop_tasks.privacy.keeping_out import OF_GUESTS, delete_stale, purge
from rankloop_tasks.stages.extract import prepare
from rankloop_tasks.stages.rates import publish_tables, served_rates
from rankloop_tasks.tracking.launch import Blanked, blank_in_mlflow


class GuestsErased(Value):
    guests: int
    found: int
    """Those of them who had anything in the stored logs."""
    rows: int
    events: int
    redis_keys: int | None
    warnings: tuple[str, ...]
    """What may be left, and where."""

    def __str__(self) -> str:
        removed = [counted(self.rows, "extracted row"), counted(self.events, "event")]
        removed += [] if self.redis_keys is None else [counted(self.redis_keys, "Redis key")]
        lines = [f"Erased {counted(self.guests, 'guest')}: {', '.join(removed)}."]
        if absent := self.guests - self.found:
            lines.append(
                f"The store had no logs of {absent:,} of them. Check the ids, unless they were "
                "erased before. Any logs of theirs that come later are kept out too."
            )
        return "\n".join([*lines, *self.warnings])


def ids_in_file(config: Config, path: Path, column: str | None) -> list[str]:
    named = filter(None, (config.logs.columns.guest, *(t.guest for t in config.logs.action_tables)))
    return read_ids(path, [column] if column else [*named, *USUAL_COLUMNS], required=bool(column))


def erase(store: Store, config: Config, ids: Sequence[str], reason: str, by: str) -> GuestsErased:
    """Idempotent: after a kill, the same call finishes the work."""
    keys = _keys(config, ids)
    _require_reach(store, config)
    reason, by = (_without_ids(text, {*keys, *ids}) for text in (reason, by))
    began = Erasure(reason=reason, by=by, at=datetime.now(UTC), guests=len(keys))
    recipes = config.recipe, *(run.recipe for run in runs_since(store, date.min))
    columns = {column_key(name) for recipe in recipes if (name := recipe.logs.columns.guest)}
    update_erased(store, lambda old: old.with_guests(keys, columns))
    listed_at = time.monotonic()
    update_record(store, layout.ERASURES(), lambda old: _begun(old, began), Erasures())

    sifted, erased = sift_logs(store, config), read_erased(store)
    delete_stale(store, config, erased, erased.finished_through)
    # A stage that ends from here on clears up after itself. One that has ended has written all.
    update_erased(store, lambda old: old.model_copy(update={"rounds": old.rounds + 1}))
    blanked = clear_up(store, config, erased.finished_through)
    deleted, warnings = _in_redis(store, config, erased, listed_at)
    if cause := blanked and blank_in_mlflow(config, blanked):
        raise RankloopError(
            f"The guests are out of the store, but MLflow's copies of reports are not: {cause}. "
            'Run the same "erase" again.'
        )

    update_erased(store, lambda old: old.model_copy(update={"finished_through": erased.revision}))
    tally = {"rows": sifted.rows, "events": sifted.events, "redis_keys": deleted}
    update_record(store, layout.ERASURES(), lambda old: _finished(old, began, tally), Erasures())
    digest = erased.digester()
    return GuestsErased(
        guests=len(keys),
        found=sum(digest("guest", key) in sifted.guests for key in keys),
        rows=sifted.rows,
        events=sifted.events,
        redis_keys=deleted,
        warnings=(*warnings, *_left(store, erased, sifted)),
    )


def clear_up(store: Store, config: Config, revision: int) -> list[Blanked]:
    """Deletes what rests on the rows that were found after this revision of the list.

    Hosts need their rate tables meanwhile, so those that are keyed by guest are made anew.
    """
    erased, published = read_erased(store), read_rates(store)
    rates = *served_rates(store, config.retention.rollback_targets), *rates_of(config.recipe)
    personal = {rate.id for rate in rates if is_personal(rate)}
    in_use = any(table.rate in personal for table in published.tables)
    if published.day and in_use and erased.stale_after(revision):
        publish_tables(store, prepare(store, config, published.day).run, rates)
    blanked = delete_stale(store, config, erased, revision)
    purge(store, OF_GUESTS)
    return blanked


def _keys(config: Config, ids: Collection[str]) -> set[str]:
    """Each id in the one spelling that the logs' ids are read into."""
    spelling, keys = Spelling(config.logs.null), set()
    for text in ids:
        key = spelling.key(text)
        if key is None or not key.isprintable() or re.match(ROUNDED_ID, key):
            why = "stands for a missing value" if key is None else "is not one whole id"
            raise UsageError(f"{text!r} {why}, so it names no guest. Nothing was erased.")
        keys.add(key)
    if not keys:
        raise UsageError("Name a guest with --guest, or a file of ids with --file.")
    return keys


def _require_reach(store: Store, config: Config) -> None:
    """Else the command would report success, having looked in the wrong place."""
    logs = config.logs
    if not (logs.columns.guest or config.reads_hosts or any(t.guest for t in logs.action_tables)):
        raise UsageError("The config does not say who searched. Set logs.columns.guest.")
    read_catalog(store, config, ())
    read_erased(store)
    if not any(store.children("")):
        raise RefusedError(f"There is no store at {store.address()}. Check the config and mounts.")
    if not os.environ.get(ADDRESS) and reported_prefixes(store):
        raise UsageError(
            f"Hosts keep guests' history in Redis. Set {ADDRESS} as they have it. Nothing was "
            "erased."
        )


def _without_ids(text: str, ids: Collection[str]) -> str:
    """Wherever one is more than a part of a longer number or word.

    >>> _without_ids("ADA, who is user7, asked Adam in ticket 177.", ["7", "ada"])
    '[id], who is user[id], asked Adam in ticket 177.'
    """
    edge = r"(?!(?<=\d)\d|(?<=[^\W\d_])[^\W\d_])"
    named = sorted((each for each in ids if each.lower() in text.lower()), key=len, reverse=True)
    pattern = f"(?i){edge}({'|'.join(map(re.escape, named))}){edge}"
    return re.sub(pattern, "[id]", text) if named else text


def _begun(log: Erasures, erasure: Erasure) -> Erasures:
    """A second try of an unfinished one is the same erasure."""
    known = any(_is_same(entry, erasure) for entry in log.unfinished)
    return log if known else Erasures(entries=(*log.entries, erasure))


def _finished(log: Erasures, erasure: Erasure, tally: Mapping[str, int | None]) -> Erasures:
    """Any that was cut off before it began is finished too, since its guests were on the list."""

    def finished(entry: Erasure) -> Erasure:
        if entry.finished_at or entry.at > erasure.at:
            return entry
        own = tally if _is_same(entry, erasure) else {}
        return entry.model_copy(update={**own, "finished_at": datetime.now(UTC)})

    return Erasures(entries=tuple(map(finished, log.entries)))


def _is_same(one: Erasure, other: Erasure) -> bool:
    return (one.reason, one.guests) == (other.reason, other.guests)


def _in_redis(
    store: Store, config: Config, erased: Erased, listed_at: float
) -> tuple[int | None, list[str]]:
    """How many keys were deleted, and any doubt that they were all."""
    has_history = bool(personal_features(config.features))
    if not (address := os.environ.get(ADDRESS)):
        doubt = f'If hosts share a Redis, set {ADDRESS} as they have it and run "erase" again.'
        return None, [doubt] * has_history
    if prefixes := reported_prefixes(store):  # hosts go on writing until their next poll
        time.sleep(max(listed_at + config.serve.poll_seconds + 1 - time.monotonic(), 0))
    deleted, total = remove_from_redis(address, {*prefixes, usual_prefix(config.store)}, erased)
    doubt = f"Redis has no history of this store's hosts. Is {ADDRESS} as they have it?"
    return deleted, [doubt] * (has_history and not total)


def _left(store: Store, erased: Erased, sifted: Sifted) -> Iterator[str]:
    if days := sifted.nameless:
        yield (
            f"Impressions of {counted(len(days), 'day')}, up to {max(days)}, have no column that "
            'logs.columns.guest names. If they have guests, name it and run "erase" again.'
        )
    for key in sorted(sifted.unreadable):
        yield f"{store.address(key)} cannot be read, and was not searched. Delete it."
    if versions := [*_models_with_ids(store)]:
        yield (
            f"An id is a feature, so these models may name the guests until they are pruned: "
            f"{', '.join(versions)}."
        )
    if os.environ.get(SECRET) and not erased.secret_check:
        yield f"{SECRET} has no effect, since this store's first erasure was made without it."


def _models_with_ids(store: Store) -> Iterator[str]:
    for version in store.children(layout.MODEL.folder())[0]:
        model = read_record(store, layout.MODEL_MANIFEST(version=version), ModelManifest)
        run = model and read_record(store, layout.RUN(day=model.day, run=model.run), Run)
        if run and learns_ids(run.recipe):
            yield version
