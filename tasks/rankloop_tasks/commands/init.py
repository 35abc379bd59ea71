"""`rankloop init`: reads a sample of the logs, and writes a commented config that runs."""

import logging
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from rankloop_core.config.logs import USUAL_NOTATION, Notation
from rankloop_core.config.tables import ListingTable
from rankloop_core.disk import writing_to
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.log_files import find_files
from rankloop_core.records import Value
from rankloop_ingest.guesses.config_text import config_text
from rankloop_ingest.guesses.features import (
    Chosen,
    Impressions,
    choose_features,
    is_static,
    ranker_score,
)
from rankloop_ingest.guesses.listings import with_listings
from rankloop_ingest.guesses.notation import decimal_mark, missing_spellings, time_format
from rankloop_ingest.guesses.reasons import comments_on, doubts_about_commas, warnings_about
from rankloop_ingest.guesses.roles import Ask, assign_roles, named
from rankloop_ingest.guesses.sample import Sample, first_rows, whole_searches
from rankloop_ingest.guesses.traffic import Traffic, traffic_of
from rankloop_tasks.commands.init_trial import try_checks

log = logging.getLogger(__name__)

_STORE = "store"


@dataclass(frozen=True)
class Request:
    logs: str
    out: Path
    roles: Mapping[str, str]
    notation: Notation
    listings: str | None = None
    listings_time: str | None = None
    listings_notation: Notation = USUAL_NOTATION


class Initialised(Value):
    config: Path
    day: date
    """The last in the sample."""
    first_run: date
    """The same, unless the logs are still too short for a run of that day to train."""
    columns: dict[str, str]
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    left_out: dict[str, str]
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        option = f" --config {shlex.quote(str(self.config))}"
        when = (
            "then" if self.first_run == self.day else f"wait for the logs of {self.first_run}, then"
        )
        return "\n".join(
            [
                f"Wrote {self.config}, with {len(self.numeric)} numeric and "
                f"{len(self.categorical)} categorical features.",
                *(f"  {role:<11}{name}" for role, name in self.columns.items()),
                *(f"Left out {name}: {why}" for name, why in self.left_out.items()),
                *self.warnings,
                f"Read it through, {when}: rankloop run --day {self.first_run}"
                + ("" if self.config == Path("rankloop.toml") else option),
            ]
        )


def init(request: Request, ask: Ask) -> Initialised:
    """Guess each setting from the sample, and `ask` where the logs leave a real choice."""
    folder = request.out.absolute().parent
    sample, roles, notation = _read(request, str(folder / _STORE), ask)
    table = None
    if request.listings:
        listing = named(sample.columns(), roles["listing"], "--listing")
        path, since = _absolute(request.listings), request.listings_time
        sample, table = with_listings(sample, listing, path, request.listings_notation, since, ask)
    null = missing_spellings(sample.columns())
    columns = sample.columns(null)
    # Again, for the roles that only older files or the listings fill.
    roles = assign_roles(columns, {**request.roles, **roles}, ask)
    rows = Impressions.of({role: named(columns, name, role) for role, name in roles.items()})
    if not rows.booked.any():
        raise RefusedError(f"{roles['booked']} is never true in the sample. Check --booked.")
    traffic = traffic_of(sample, rows)

    score = ranker_score([c for c in columns if c.name not in roles.values()], rows)
    if name := request.roles.get("score", score.name if score else ""):
        roles["score"] = named(columns, name, "--score").name
    features = {roles.get("market"), roles.get("price")}
    others = [c for c in columns if c.name in features or c.name not in roles.values()]
    chosen = choose_features(others, rows, roles.get("market"))
    logs = _logs(request, folder, notation, table) | {"null": null, "columns": roles}

    def settings() -> dict[str, Any]:
        return _settings(request, logs, chosen, rows, traffic)

    log.info("Trying the checks on %s searches", f"{rows.search.max() + 1:,}")
    failed, faults = try_checks(sample, chosen, settings(), traffic.last)
    chosen.leave_out(failed)
    warnings = warnings_about(roles, traffic, faults)
    warnings += [] if notation.decimal_mark else doubts_about_commas(chosen)
    text = config_text(settings(), comments_on(chosen, traffic, warnings))
    try:
        with writing_to(request.out):
            folder.mkdir(parents=True, exist_ok=True)
            request.out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{request.out} cannot be written: {error.strerror}. See --out.") from None
    return Initialised(
        config=request.out,
        day=traffic.last,
        first_run=traffic.first_run,
        columns=roles,
        numeric=tuple(column.name for column in chosen.numeric),
        categorical=tuple(column.name for column in chosen.categorical),
        left_out=chosen.left_out,
        warnings=tuple(warnings),
    )


def _read(request: Request, store: str, ask: Ask) -> tuple[Sample, dict[str, str], Notation]:
    """The sample in order of time and search, the roles, and how the logs are written."""
    logs = find_files(_absolute(request.logs), store)
    if not logs.entries:
        raise UsageError(f"No CSV, Parquet or JSON Lines file matches {request.logs}.")
    log.info("Reading a sample of %s", request.logs)
    start = first_rows(logs, request.notation)
    columns = start.columns(missing_spellings(start.columns()))
    if any(column.name == "search.results" for column in columns):
        raise UsageError('These are events, whose config is short: see "Events" in the manual.')
    roles = assign_roles(columns, request.roles, ask)
    notation = request.notation
    if not notation.time_format:
        found = time_format(named(columns, roles["time"], "--time"), "--time-format", ask)
        notation = notation.model_copy(update={"time_format": found})
    sample = whole_searches(logs, notation, roles["search"], roles["time"])
    if not notation.decimal_mark and (mark := decimal_mark(sample, "--decimal-mark", ask)):
        notation = notation.model_copy(update={"decimal_mark": mark})
        sample = whole_searches(logs, notation, roles["search"], roles["time"])
    search = named(sample.columns(), roles["search"], "--search").codes
    time = sample.rows["_rl_time"].to_numpy().view(np.int64)
    starts = np.full(search.max() + 1, time.max())
    np.minimum.at(starts, search, time)
    in_order = sample.rows.take(np.lexsort((search, starts[search])))
    return replace(sample, rows=in_order), roles, notation


def _logs(
    request: Request, folder: Path, notation: Notation, table: ListingTable | None
) -> dict[str, Any]:
    logs = {"path": _seen_from(folder, request.logs), **notation.model_dump(exclude_defaults=True)}
    if table is None:
        return logs
    listings = table.model_dump(exclude_defaults=True) | {"path": _seen_from(folder, table.path)}
    return logs | {"listings": listings}


def _settings(
    request: Request, logs: dict[str, Any], chosen: Chosen, rows: Impressions, traffic: Traffic
) -> dict[str, Any]:
    if not chosen.columns:
        reasons = "".join(f"\n  {name}: {why}" for name, why in chosen.left_out.items())
        raise RefusedError(
            f"No column can be a feature.{reasons}\nIf the listings' values are in a table of "
            "their own, name it with --listings."
        )
    features: dict[str, Any] = {
        "numeric": [column.name for column in chosen.numeric],
        "categorical": [column.name for column in chosen.categorical],
        "static": [column.name for column in chosen.columns if is_static(column, rows)],
    }
    if chosen.location:
        market = logs["columns"].get("market")
        city = {"city": market} if market in features["categorical"] else {}
        features["location"] = {axis: c.name for axis, c in chosen.location.items()} | city
    stem = Path(_absolute(re.split(r"[*?\[]", request.logs)[0])).name.partition(".")[0]
    return {
        "name": re.sub(r"[^A-Za-z0-9]+", "-", stem)[:64].strip("-") or "search",
        "store": _STORE,
        "logs": logs | {"drop": chosen.personal},
        "features": features,
        "window": traffic.fit.window.model_dump(),
        "gate": {"margin": traffic.fit.margin},
    }


def _absolute(location: str) -> str:
    if "://" in location and not location.startswith("s3://"):
        raise UsageError(f"{location} must be a path or start with s3://.")
    return location if "://" in location else str(Path(location).expanduser().absolute())


def _seen_from(folder: Path, location: str) -> str:
    """Relative if it lies below the config's folder, so that the two can be moved together."""
    return _absolute(location).removeprefix(f"{folder}/")
