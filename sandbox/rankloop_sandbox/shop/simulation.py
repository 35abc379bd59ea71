"""A shop, day by day: it has a host rank its searches, and reports its clicks and bookings."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from rankloop_sandbox.cities import Flags, Ints
from rankloop_sandbox.client import Client, timestamp
from rankloop_sandbox.shop.catalog import Catalog, make_catalog
from rankloop_sandbox.shop.searches import (
    GUESTS,
    PAGE_SIZE,
    Searches,
    make_guests,
    make_searches,
    product_values,
)
from rankloop_sandbox.shop.worlds import World

FIRST_DAY = date(2026, 4, 6)
SEARCHES_A_DAY = 1_500

_WEEKDAYS = (1.1, 1.05, 1.0, 1.0, 0.95, 0.9, 1.0)
_LAST_SECOND = 23 * 3600


@dataclass(frozen=True)
class Served:
    """A day's traffic as the host served it."""

    searches: Searches
    pages: Ints
    models: list[str]
    """What each reply named as its model."""
    clicked: Flags
    booked: Flags

    @property
    def gain(self) -> float:
        return self.searches.gain(self.pages)


class Shop:
    """Days count from 0. A day's searches depend on the seed alone, whatever was served before."""

    def __init__(self, world: World, seed: int, searches_a_day: int = SEARCHES_A_DAY) -> None:
        self.world, self.seed, self.searches_a_day = world, seed, searches_a_day
        self.day = 0
        random = np.random.default_rng(seed)
        self._catalog = make_catalog(world.spare_parts, random)
        self.guests = make_guests(GUESTS * searches_a_day // SEARCHES_A_DAY, random)

    @property
    def today(self) -> date:
        return FIRST_DAY + timedelta(self.day)

    def searches(self, day: int, count: int | None = None, draw: int = 0) -> Searches:
        """That day's searches. Another `draw` gives others, which the same day might have had."""
        usual = self._catalog
        sales = np.random.default_rng([self.seed, 1, day]).lognormal(0, 0.03, len(usual.price))
        catalog = replace(usual, price=(usual.price * sales).round(2))
        random = np.random.default_rng([self.seed, 2, day, draw])
        count = count or random.poisson(self.searches_a_day * _WEEKDAYS[day % 7])
        tastes = self.world.tastes_on(day)
        return make_searches(self.world, tastes, catalog, self.guests, count, random)

    def live_a_day(self, client: Client) -> Served:
        """Until the host has all of the day's events. It may not have shipped them yet."""
        searches, random = self.searches(self.day), np.random.default_rng([self.seed, 3, self.day])
        ids = [f"s{self.day}-{number}" for number in range(len(searches))]
        seconds = np.sort(random.integers(0, _LAST_SECOND, len(searches))).tolist()
        times = [datetime.combine(self.today, time()) + timedelta(seconds=at) for at in seconds]
        replies = list(map(client.rank, requests(searches, ids), times))

        shown = np.array([[int(each["listing"][1:]) for each in r["results"]] for r in replies])
        pages = (shown[:, :, None] == searches.product[:, None, :]).argmax(axis=2)
        clicked, booked = searches.react(pages, random)

        def events(kind: str, done: Flags, minutes: int) -> Iterator[dict[str, Any]]:
            for search, place in np.argwhere(done).tolist():
                yield {
                    "id": f"{ids[search]}-{kind}-{place}",
                    "time": timestamp(times[search] + timedelta(minutes=minutes + place)),
                    "guest": f"g{searches.guest[search]}",
                    kind: {"search": ids[search], "listing": f"p{shown[search, place]}"},
                }

        client.send([*events("click", clicked, 1), *events("booking", booked, 10)])
        self.day += 1
        return Served(searches, pages, [reply["model"] for reply in replies], clicked, booked)


def requests(searches: Searches, ids: list[str]) -> Iterator[str]:
    """The bodies for /rank. A product's values are spelt once, which saves most of the time."""
    openings = _openings(searches.catalog)
    for at, search in enumerate(ids):
        ends = ["}"] * searches.product.shape[1]
        if searches.engine_score is not None:
            ends = [f',"score":{score}}}' for score in searches.engine_score[at].tolist()]
        rows = zip(searches.product[at].tolist(), searches.match[at].tolist(), ends, strict=True)
        candidates = ",".join(f'{openings[row]},"match":{match}}}{end}' for row, match, end in rows)
        context = {name: values[at] for name, values in searches.context.items()}
        own = {"id": search, "guest": f"g{searches.guest[at]}", "context": context}
        yield f'{json.dumps(own)[:-1]},"page_size":{PAGE_SIZE},"candidates":[{candidates}]}}'


def _openings(catalog: Catalog) -> list[str]:
    """Each product as a candidate in JSON, up to the end of its own values."""
    columns = {name: values.tolist() for name, values in product_values(catalog).items()}
    columns["rating"] = np.where(catalog.reviews > 0, catalog.rating, np.array(None)).tolist()
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [json.dumps({"listing": f"p{at}", "values": row})[:-2] for at, row in enumerate(rows)]


def write_config(folder: Path, more: str = "") -> Path:
    """The shop's rankloop.toml, with any further tables."""
    path = folder / "rankloop.toml"
    path.write_text(resources.files(__package__).joinpath(path.name).read_text() + more)
    return path
