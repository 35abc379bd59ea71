"""`rankloop init`: reads a sample of the logs, and writes a commented config that runs."""

import logging
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import Field

from rankloop_core.config import config_of
from rankloop_core.config.columns import EVENT_ROLES, RATES
from rankloop_core.config.logs import Goal
from rankloop_core.disk import writing_to
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records import Value
from rankloop_ingest.guesses.behaviour import propose
from rankloop_ingest.guesses.config_text import config_text
from rankloop_ingest.guesses.features import (
    Chosen,
    Impressions,
    changed_by_guests,
    choose_features,
    is_static,
    ranker_score,
)
from rankloop_ingest.guesses.notation import missing_spellings
from rankloop_ingest.guesses.reading import Reading, Request, read
from rankloop_ingest.guesses.reasons import comments_on, doubts_about_commas, warnings_about
from rankloop_ingest.guesses.roles import Ask, assign_roles, named
from rankloop_ingest.guesses.starter_suite import starter_suite
from rankloop_ingest.guesses.traffic import Traffic, traffic_of
from rankloop_model.signals.periods import days_read
from rankloop_tasks.commands.init_trial import try_checks

log = logging.getLogger(__name__)

_STORE = "store"
_FEWEST_TRAIN_DAYS = 7
_TABLES = ("clicks", "bookings", "listings")


class Initialised(Value):
    config: Path
    day: date
    """The last in the sample."""
    first_run: date
    """The same, unless the logs are still too short for a run of that day to train."""
    format: str = "impressions"
    tables: dict[str, str] = Field(default_factory=dict)
    """The paths of the "logs", and of any "clicks", "bookings" and "listings"."""
    goal: Goal = "booking"
    columns: dict[str, str]
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    behaviour: tuple[str, ...] = ()
    """The rates and affinities, which rankloop works out itself."""
    left_out: dict[str, str]
    warnings: tuple[str, ...]
    log_days: int | None = None

    def __str__(self) -> str:
        option = f" --config {shlex.quote(str(self.config))}"
        when = (
            "then" if self.first_run == self.day else f"wait for the logs of {self.first_run}, then"
        )
        found = self.tables if len(self.tables) > 1 else {}
        found = found | ({} if self.format == "impressions" else {"format": self.format})
        found |= {r: name for r, name in self.columns.items() if name != EVENT_ROLES.get(r)}
        found |= {"goal": "clicks, since no search is booked"} if self.goal == "click" else {}
        return "\n".join(
            [
                f"Wrote {self.config}, with {len(self.numeric)} numeric and "
                f"{len(self.categorical)} categorical features.",
                *(f"  {role:<11}{name}" for role, name in found.items()),
                *([f"Added from behaviour: {', '.join(self.behaviour)}"] * bool(self.behaviour)),
                *(f"Left out {name}: {why}" for name, why in self.left_out.items()),
                *self.warnings,
                f'"prune" deletes stored logs that no run reads after {self.log_days:,} days.'
                if self.log_days
                else "The store keeps guests' logs until you set retention.log_days.",
                f"Read it through, {when}: rankloop run --day {self.first_run}"
                + ("" if self.config == Path("rankloop.toml") else option),
            ]
        )


def init(
    request: Request, ask: Ask, ask_log_days: Callable[[], int | None] = lambda: None
) -> Initialised:
    """Guess each setting from the sample, and `ask` where the logs leave a real choice."""
    folder = request.out.absolute().parent
    found = read(request, str(folder / _STORE), ask)
    sample, null = found.sample, missing_spellings(found.sample.columns())
    columns = sample.columns(null)
    # Again, for the roles that only older files or the listings fill.
    roles = assign_roles(columns, {**request.roles, **found.roles}, ask)
    label = roles.get("booked") or roles.get("clicked")
    if not label:
        raise RefusedError(" ".join(["No search has a click or a booking.", *found.warnings]))
    rows = Impressions.of({role: named(columns, name, role) for role, name in roles.items()})
    if not rows.booked.any():
        raise RefusedError(f"{label} is never true in the sample. Check --booked and --clicked.")
    goal: Goal = "booking" if "booked" in roles else "click"
    traffic = traffic_of(sample, rows, goal, found.booking_delay)

    columns = [c for c in columns if not c.name.startswith("event.")]
    score = ranker_score([c for c in columns if c.name not in roles.values()], rows)
    if name := request.roles.get("score", score.name if score else ""):
        roles["score"] = named(columns, name, "--score").name
    features = {roles.get("market"), roles.get("price")}
    others = [c for c in columns if c.name in features or c.name not in roles.values()]
    chosen = choose_features(others, rows, roles.get("market"))
    chosen.leave_out(changed_by_guests(chosen.columns, found.undated))
    logs: dict[str, Any] = _logs(found, folder, roles) | {"null": null}

    def settings() -> dict[str, Any]:
        return _settings(request, logs, chosen, rows, traffic)

    log.info("Trying the checks on %s searches", f"{rows.search.max() + 1:,}")
    failed, faults = try_checks(sample, roles, chosen, settings(), traffic.last)
    chosen.leave_out(failed)
    warnings = warnings_about(roles, traffic, faults) + found.warnings
    warnings += [] if logs.get("decimal_mark") else doubts_about_commas(chosen)
    rates, affinities = propose(sample, roles, others, chosen, rows)
    written = settings()
    written["features"]["numeric"] += affinities
    written["features"]["rates"] = rates
    suite, suite_file = starter_suite(chosen), request.out.with_suffix(".suite.json")
    checks = {"checks": {"suites": [suite_file.name]}} if suite else {}
    written["retention"] = {"log_days": (log_days := ask_log_days())}
    warnings += _fit_window(written, folder, traffic.last, log_days) if log_days else []
    text = config_text(written | checks, comments_on(chosen, traffic, warnings))
    try:
        with writing_to(request.out):
            folder.mkdir(parents=True, exist_ok=True)
            if suite and not suite_file.exists():  # else the team may have edited it
                suite_file.write_text(suite, encoding="utf-8")
            request.out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"{request.out} cannot be written: {error.strerror}. See --out.") from None
    return Initialised(
        config=request.out,
        day=traffic.last,
        first_run=traffic.first_run,
        format=logs.get("format", "impressions"),
        tables={"logs": logs["path"]}
        | {name: logs[name]["path"] for name in _TABLES if name in logs},
        goal=goal,
        columns=roles,
        numeric=tuple(column.name for column in chosen.numeric),
        categorical=tuple(column.name for column in chosen.categorical),
        behaviour=(*(RATES + rate["name"] for rate in rates), *affinities),
        left_out=chosen.left_out,
        warnings=tuple(warnings),
        log_days=log_days,
    )


def _fit_window(settings: dict[str, Any], folder: Path, day: date, log_days: int) -> list[str]:
    """Shortens the training days to the logs that are kept, since `prune` keeps what runs read."""
    config = config_of(tomllib.loads(config_text(settings, {})), folder, "The config")
    others = len(days_read(day, config.recipe)) + 1 - config.window.train_days
    train_days = min(config.window.train_days, max(log_days - others, _FEWEST_TRAIN_DAYS))
    settings["window"]["train_days"] = train_days
    if others + train_days > log_days:
        return [f"Runs read {others + train_days} days, so logs are kept for that long at least."]
    shortened = f"window.train_days is only {train_days}, to fit retention.log_days."
    return [shortened] if train_days < config.window.train_days else []


def _logs(found: Reading, folder: Path, roles: Mapping[str, str]) -> dict[str, Any]:
    """With relative paths, and without the roles that events and other tables fill themselves."""
    logs = {
        key: value | {"path": _seen_from(folder, value["path"])}
        if isinstance(value, dict)
        else value
        for key, value in found.logs.items()
    } | {"path": _seen_from(folder, found.logs["path"])}
    own = {role: name for role, name in roles.items() if name != EVENT_ROLES.get(role)}
    if logs.get("results") and "position" in roles:
        own["position"] = roles["position"]
    # Of events that were not all read, `extract` will tell whether any is a booking.
    if "booked" not in roles and "format" in logs and found.sample.share_of_files == 1:
        logs["goal"] = "click"
    return logs | ({"columns": own} if own else {})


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
        market = logs.get("columns", {}).get("market")
        city = {"city": market} if market in features["categorical"] else {}
        features["location"] = {axis: c.name for axis, c in chosen.location.items()} | city
    stem = Path(re.split(r"[*?\[]", request.logs)[0]).expanduser().absolute().name.partition(".")[0]
    return {
        "name": re.sub(r"[^A-Za-z0-9]+", "-", stem)[:64].strip("-") or "search",
        "store": _STORE,
        "logs": logs | {"drop": chosen.personal},
        "features": features,
        "window": traffic.fit.window.model_dump(),
        "gate": {"margin": traffic.fit.margin},
    }


def _seen_from(folder: Path, location: str) -> str:
    """Relative if it lies below the config's folder, so that the two can be moved together."""
    return location.removeprefix(f"{folder}/")
