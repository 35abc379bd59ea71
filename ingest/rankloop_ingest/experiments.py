"""Reads what the guests of an experiment or of the holdback did, as far as it is logged."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal

import numpy as np

from rankloop_core.config import Config
from rankloop_core.errors import RefusedError
from rankloop_core.sql import literal, open_engine
from rankloop_core.store import Store
from rankloop_ingest.logs.actions import action_files, load_actions
from rankloop_ingest.logs.ids import with_keys
from rankloop_ingest.sources.catalog import Catalog, read_catalog
from rankloop_ingest.sources.catalog_index import Index
from rankloop_ingest.sources.pieces import rows_of

_COUNTS = ("bookings", "cancelled", "priced", "prices", "votes", "clicks", "click_votes")

# A search without a guest stands for one, as it does when hosts split the traffic. A cancellation
# counts whenever it came. A booking counts from the guest's first search, and is the vote of the
# ranker that last put that listing before the guest.
_GUESTS = """
    WITH searches AS (
        SELECT search, min(guest) AS guest, min(time) AS time, bool_or(challenger) AS challenger
        FROM shown GROUP BY ALL),
    guests AS (
        SELECT guest, arg_min(challenger, time) AS challenger, min(time) AS since
        FROM searches GROUP BY guest),
    made AS (
        SELECT coalesce(searches.guest, actions.guest) AS guest, id, listing, actions.time, price
        FROM actions LEFT JOIN searches USING (search)
        WHERE kind = 'booking' AND actions.time < $until),
    bookings AS (
        SELECT guest, price, vote,
            id IN (SELECT cancels FROM actions WHERE cancels IS NOT NULL) AS gone
        FROM made ASOF LEFT JOIN shown USING (guest, listing, time) JOIN guests USING (guest)
        WHERE made.time >= since AND (vote IS NOT NULL OR NOT $interleaved)),
    booked AS (
        SELECT guest, count(*) FILTER (NOT gone) AS bookings, count(*) FILTER (gone) AS cancelled,
            count(price) FILTER (NOT gone) AS priced, sum(price) FILTER (NOT gone) AS prices,
            sum(vote) FILTER (NOT gone) AS votes
        FROM bookings GROUP BY guest),
    clicked AS (
        SELECT guest, count(*) AS clicks, sum(vote) AS click_votes FROM (
            SELECT DISTINCT guest, search, listing, vote FROM shown
            SEMI JOIN (FROM actions WHERE kind IN ('click', 'view')) USING (search, listing))
        GROUP BY guest)
    SELECT challenger, coalesce(COLUMNS(* EXCLUDE (guest, challenger, since)), 0)::DOUBLE
    FROM guests LEFT JOIN booked USING (guest) LEFT JOIN clicked USING (guest) ORDER BY guest"""


@dataclass(frozen=True)
class Split:
    """An experiment or the holdback, and the days of its logs that count."""

    id: str
    kind: Literal["ab", "interleave", "holdback"]
    excluded: Collection[date] = ()
    last_days: int | None = None

    def days(self, index: Index) -> set[date]:
        """Those that have its searches, and count."""
        found = index.days_of(self.id).difference(self.excluded)
        if not found or self.last_days is None:
            return found
        return {day for day in found if day > max(found) - timedelta(self.last_days)}


def read_guests(store: Store, config: Config, index: Index, split: Split) -> dict[str, Any]:
    """Columns with a row a guest, and `searches_by_day`: the fields of the statistics' `Guests`."""
    days = split.days(index)
    first = min(days, default=date.max)
    since = {day for day in Catalog(index).days if day >= first and day not in split.excluded}
    catalog = read_catalog(store, config, since)
    logged = (piece for file in catalog.files.values() for piece in file.source.pieces)
    pieces = [piece for piece in logged if piece.day in days and split.id in piece.experiments]
    if not pieces:
        nobody = {"challenger": np.zeros(0, bool), "searches_by_day": ()}
        return nobody | dict.fromkeys(_COUNTS, np.zeros(0))
    last = max(days)
    lasted = [first + timedelta(later) for later in range((last - first).days + 1)]
    counted = [day for day in lasted if day not in split.excluded]
    if unread := next((file for file in index.unread if file.holds_up(counted)), None):
        raise RefusedError(
            f"{unread.reason} The experiment's result would lack its rows, so there is none yet.",
            code="unread_files",
        )
    with open_engine() as engine:
        load_actions(engine, store, action_files(store, catalog, since, config.logs).values())
        files = rows_of(engine, store, pieces)
        engine.db.execute(f"CREATE VIEW logged AS {_logged(files, split)}")
        engine.db.execute(f"""CREATE VIEW shown AS
            SELECT * REPLACE (coalesce('guest ' || guest, 'search ' || search) AS guest)
            FROM {with_keys(engine, "logged", "guest", "listing", "search")}""")
        engine.db.execute("UPDATE actions SET guest = 'guest ' || guest")
        params = {"until": last + timedelta(1), "interleaved": split.kind == "interleave"}
        table = engine.db.sql(_GUESTS, params=params).to_arrow_table()
        by_day = engine.rows("SELECT count(DISTINCT search) FROM shown GROUP BY time::DATE")
    columns = zip(("challenger", *_COUNTS), table.columns, strict=True)
    searches = {"searches_by_day": tuple(sorted(count for (count,) in by_day))}
    return {name: column.to_numpy() for name, column in columns} | searches


def _logged(files: str, split: Split) -> str:
    """The split's impressions, each with its guest's side and its vote in interleaving."""
    if split.kind == "holdback":
        challenger = "\"event.arm\" IS DISTINCT FROM 'holdback'"
        # On a day of an A/B test, the other guests do not all get the live model.
        counts = f""""event.holdback" = {literal(split.id)} AND _rl_time::DATE NOT IN (
            SELECT _rl_time::DATE FROM {files} WHERE "event.arm" = 'challenger')"""
    else:
        challenger = "\"event.arm\" IS NOT DISTINCT FROM 'challenger'"
        # A search that is logged outside it too fell back to the caller's order, and has no votes.
        counts = f""""event.experiment" = {literal(split.id)} AND "event.search" NOT IN (
            SELECT "event.search" FROM {files} WHERE "event.search" IS NOT NULL
            AND "event.experiment" IS DISTINCT FROM {literal(split.id)})"""
    return f"""SELECT "event.guest" AS guest, "event.listing" AS listing, "event.search" AS search,
            _rl_time AS time, {challenger} AS challenger,
            CASE "event.team" WHEN 'challenger' THEN 1 WHEN 'live' THEN -1 ELSE 0 END AS vote
        FROM {files} WHERE {counts}"""
