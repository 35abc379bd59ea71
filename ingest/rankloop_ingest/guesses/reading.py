"""From a path to a labelled sample of whole searches, and the [logs] that would read them all."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankloop_core.config.columns import EVENT_ROLES, column_key
from rankloop_core.config.logs import USUAL_NOTATION, Notation
from rankloop_ingest.guesses.action_tables import action_table
from rankloop_ingest.guesses.column import Column
from rankloop_ingest.guesses.folder import Folder, survey
from rankloop_ingest.guesses.joins import booking_delay, events_sample, joined, scratch_store
from rankloop_ingest.guesses.listings import listing_table
from rankloop_ingest.guesses.notation import decimal_mark, missing_spellings, time_format
from rankloop_ingest.guesses.opening import Opener, source_at
from rankloop_ingest.guesses.roles import Ask, assign_roles, guest_candidates, named, result_list
from rankloop_ingest.guesses.sample import Sample, first_rows, whole_searches

log = logging.getLogger(__name__)

_LABELS = {"clicks": "clicked", "bookings": "booked"}


@dataclass(frozen=True)
class Request:
    """What the user has told `init`."""

    logs: str
    out: Path
    roles: Mapping[str, str]
    notation: Notation
    listings: str | None = None
    listings_time: str | None = None
    listings_notation: Notation = USUAL_NOTATION
    time_formats: Mapping[str, str | None] | None = None
    """Of "clicks" and "bookings"."""
    query: str | None = None


@dataclass(frozen=True)
class Reading:
    sample: Sample
    """In order of time and search."""
    roles: dict[str, str]
    """An empty name stands for a role that no column is to fill."""
    logs: dict[str, Any]
    """The settings of [logs], but for its columns. Paths are absolute."""
    booking_delay: int
    warnings: list[str]
    undated: frozenset[str] = frozenset()
    """The keys of the columns that have today's values, from a table of listings without times."""


def read(given: Request, store: str, ask: Ask) -> Reading:
    """What lies in the `store` is no log."""
    given = replace(
        given,
        logs=str(source_at(given.logs, given.query).path),
        listings=given.listings and str(source_at(given.listings, None).path),
    )
    log.info("Reading a sample of %s", given.logs)
    with ExitStack() as stack:
        return _read(given, Opener(store, stack, {given.logs: given.query}), ask)


def _read(given: Request, opener: Opener, ask: Ask) -> Reading:
    folder = survey(given.logs, opener, given.notation)
    warnings = [
        f"Not used: {name}. It is empty, or no table that rankloop joins." for name in folder.unused
    ]
    logs: dict[str, Any] = {"path": folder.logs, "query": given.query}
    if folder.format == "impressions":
        sample, roles, notation = _table(folder, given, opener, ask)
        logs |= notation
    else:
        logs = {"format": folder.format, **logs}
        with scratch_store(logs) as scratch:
            sample, roles = events_sample(scratch), dict(EVENT_ROLES)
            warnings += _ignored([file.source.ignored for file in scratch.catalog.files.values()])
            if not folder.others and not given.listings:
                return _reading(joined(scratch, sample, {}), roles, logs, warnings)

    columns = sample.columns()
    keys = {role: [named(columns, roles[role], role)] for role in ("search", "listing")}
    for name in (name for name in _LABELS if name in folder.others):
        keys["guest"] = guest_candidates(columns, roles)
        own = (given.time_formats or {}).get(name)
        logs[name], guest = action_table(name, folder.others[name], opener, keys, own, ask)
        roles[_LABELS[name]] = roles.get(_LABELS[name]) or EVENT_ROLES[_LABELS[name]]
        roles |= {"guest": guest} if guest else {}
    spelt: dict[str, str] = {}
    undated = frozenset[str]()
    if path := given.listings or folder.others.get("listings"):
        settings = opener, given.listings_notation, given.listings_time
        logs["listings"], spelt = listing_table(keys["listing"][0], path, *settings, ask)
        if "time" not in logs["listings"]:
            warnings.append(_timeless(path))
            undated = frozenset(spelt) - {column_key(name) for name in sample.names}
    if folder.others or given.listings:
        with scratch_store(logs | {"columns": {r: n for r, n in roles.items() if n}}) as scratch:
            sample = joined(scratch, sample, spelt)
    return replace(_reading(sample, roles, logs, warnings), undated=undated)


def _table(
    folder: Folder, given: Request, opener: Opener, ask: Ask
) -> tuple[Sample, dict[str, str], dict[str, Any]]:
    """The sample, the roles, and how the logs are written."""
    files, notation = opener.files_at(folder.logs), given.notation
    start, roles = first_rows(files, notation), dict(given.roles)
    if results := result_list(start.columns(), roles.get("listing")):
        start = first_rows(files, notation, results)
        roles = roles if results not in start.names else {"listing": results} | roles
    columns = start.columns(missing_spellings(start.columns()))
    roles = assign_roles(columns, roles, ask, labelled=bool(_LABELS.keys() & folder.others.keys()))
    if not notation.time_format:
        found = time_format(named(columns, roles["time"], "--time"), "--time-format", ask)
        notation = notation.model_copy(update={"time_format": found})
    if files.table and start.is_full:
        files = opener.days_at(folder.logs, roles["time"], notation.time_format)
    sample = whole_searches(files, notation, roles["search"], roles["time"], results)
    if not notation.decimal_mark and (mark := decimal_mark(sample, "--decimal-mark", ask)):
        notation = notation.model_copy(update={"decimal_mark": mark})
        sample = whole_searches(files, notation, roles["search"], roles["time"], results)
    settings = notation.model_dump(exclude_defaults=True) | {"results": results}
    return sample, {"booked": ""} | roles, settings


def _reading(
    sample: Sample, roles: dict[str, str], logs: dict[str, Any], warnings: list[str]
) -> Reading:
    columns = {column_key(column.name): column for column in sample.columns()}
    search = columns[column_key(roles["search"])].codes
    time = sample.rows["_rl_time"].to_numpy().view(np.int64)
    starts = np.full(search.max() + 1, time.max())
    np.minimum.at(starts, search, time)
    order = np.lexsort((search, starts[search]))
    commas = {name: comma.take(order) for name, comma in sample.commas.items()}
    sample = replace(sample, rows=sample.rows.take(order), commas=commas)
    roles = {
        role: name if name != EVENT_ROLES.get(role) or _is_used(role, columns.get(name)) else ""
        for role, name in roles.items()
    }
    return Reading(sample, roles, logs, booking_delay(sample, roles["listing"]), warnings)


def _is_used(role: str, column: Column | None) -> bool:
    """Events have a column for every role, whether or not the site fills it."""
    if column is None or role not in ("booked", "clicked", "randomised"):
        return bool(column and column.distinct)
    return bool((column.numbers == 1).any())


def _ignored(counts: Sequence[Mapping[str, int]]) -> list[str]:
    total = sum(map(Counter, counts), Counter[str]())
    names = ", ".join(f"{name} ({count:,})" for name, count in total.most_common(8))
    return [f"These actions count as nothing: {names}. See logs.actions."] if names else []


def _timeless(path: str) -> str:
    return (
        f"No column of {path} says from when its values hold, so today's are joined to earlier "
        "searches. Take out any feature that clicks or bookings have changed since, and whose "
        "name does not show it. If there is such a column, give --listings-time."
    )
