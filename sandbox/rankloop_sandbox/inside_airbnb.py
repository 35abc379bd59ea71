"""Reads real listings from Inside Airbnb's detailed files, one file a city."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rankloop_sandbox.cities import Cities, Floats, Ints, km_between
from rankloop_sandbox.listings import REVIEW_NOISE, Listings, make_character

CREDIT = "Listings from Inside Airbnb (insideairbnb.com), CC BY 4.0."
MAX_A_CITY = 5_000
"""A larger city is sampled, so that a search by its name stays within a host's limits."""

_NEEDED = ("id", "price", "latitude", "longitude", "room_type", "accommodates")
_COLUMNS = (*_NEEDED, "neighbourhood_cleansed", "amenities", "number_of_reviews",
            "review_scores_rating")  # fmt: skip
_ROOM_TYPES = {"entire home/apt": 0, "private room": 1, "hotel room": 1, "shared room": 2}
_MISSING = {"", "na", "n/a", "nan", "null", "none"}
# The files write "$1,309.00" whatever the currency.
_PRICE = re.compile(r"\$?\s*((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d{1,2})?)")


class ListingsError(Exception):
    """A file cannot be used. The message names the place and the cause."""


@dataclass(frozen=True)
class RealListings:
    listings: Listings
    left_out: Counter[str]
    """How many rows, by reason."""


class _Row(NamedTuple):
    id: str
    neighbourhood: str
    latitude: float
    longitude: float
    room_type: int
    capacity: int
    amenities: int
    reviews: int
    rating: float
    price: float


def read_listings(paths: Sequence[Path], seed: int = 0) -> RealListings:
    """What the files do not hold, such as a listing's true quality, is drawn from the seed."""
    random, left_out = np.random.default_rng(seed), Counter[str]()
    cities: dict[str, list[_Row]] = {}
    ids: set[str] = set()
    for path in paths:
        if (name := _city_name(path)) in cities:
            raise ListingsError(f"{path} is a second file for {name}. Name each for its city.")
        rows = list(_usable_rows(path, ids, left_out))
        if not rows:
            raise ListingsError(f"{path} has no listing with a price, a place and a capacity.")
        kept = np.sort(random.permutation(len(rows))[:MAX_A_CITY])
        left_out[f"beyond {MAX_A_CITY:,} a city"] += len(rows) - len(kept)
        cities[name] = [rows[at] for at in kept]
    return RealListings(_listings(cities, random), +left_out)


def _city_name(path: Path) -> str:
    """Every download is called listings.csv.gz, so such a file takes its folder's name."""
    stem = re.sub(r"(\.csv)?(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    name = path.absolute().parent.name if stem.lower() == "listings" else stem
    return " ".join(name.replace("_", " ").title().split()) or "City"


def _usable_rows(path: Path, ids: set[str], left_out: Counter[str]) -> Iterator[_Row]:
    for line, cells in _records(path):
        try:
            row = _parsed(cells)
        except ValueError as error:
            raise ListingsError(f"{path}, line {line}: {error}.") from None
        if isinstance(row, str):
            left_out[row] += 1
        elif row.id in ids:
            left_out["repeated"] += 1
        else:
            ids.add(row.id)
            yield row


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", newline="") as text:
            reader = csv.reader(text)
            filled = (cells for cells in reader if any(cell.strip() for cell in cells))
            header = ["_".join(name.lower().split()) for name in next(filled, [])]
            if absent := [name for name in _COLUMNS if name not in header]:
                raise ListingsError(
                    f"{path} has no column {', '.join(absent)} in its first line. Use Inside "
                    "Airbnb's detailed file, listings.csv.gz, with commas as it is published."
                )
            places = {name: header.index(name) for name in _COLUMNS}
            for cells in filled:
                if len(cells) != len(header):
                    raise ListingsError(
                        f"{path}, line {reader.line_num}: {len(cells)} values under "
                        f"{len(header)} columns. Is the file cut off?"
                    )
                values = {name: cells[at].strip() for name, at in places.items()}
                yield (
                    reader.line_num,
                    {k: v for k, v in values.items() if v.lower() not in _MISSING},
                )
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise ListingsError(f"{path} cannot be read as CSV in UTF-8: {error}") from None


def _parsed(cells: dict[str, str]) -> _Row | str:
    """The row, or why it is left out."""
    for name in _NEEDED:
        if name not in cells:
            return f"without {name}"
    if re.fullmatch(r"[\d.]+e\+\d+", cells["id"], re.IGNORECASE):
        raise ValueError(f'a spreadsheet has rounded the id to "{cells["id"]}". Use the download')
    if not (price := _PRICE.fullmatch(cells["price"])):
        raise ValueError(f'price is "{cells["price"]}", not an amount such as $1,309.00')
    if (room_type := _ROOM_TYPES.get(cells["room_type"].lower())) is None:
        raise ValueError(f'room_type is "{cells["room_type"]}", not {" or ".join(_ROOM_TYPES)}')
    rating = _number(cells, "review_scores_rating", 0, 100)
    reviews = int(_number(cells, "number_of_reviews", 0, 1e6))
    amenities = next(csv.reader([" ".join(cells.get("amenities", "").strip("[]{}").split())],
                                skipinitialspace=True, escapechar="\\"), [])  # fmt: skip
    row = _Row(
        id=cells["id"],
        neighbourhood=cells.get("neighbourhood_cleansed", "Unknown"),
        latitude=_number(cells, "latitude", -90, 90),
        longitude=_number(cells, "longitude", -180, 180),
        room_type=room_type,
        capacity=int(_number(cells, "accommodates", 0, 1000)),
        amenities=len(amenities),
        reviews=reviews if rating else 0,
        # Older files rate out of 100, and a 0 stands for no rating.
        rating=(rating / 20 if rating > 5 else rating) if rating and reviews else math.nan,
        price=float(price[1].replace(",", "")),
    )
    return row if row.price and row.capacity else "with a price or capacity of 0"


def _number(cells: dict[str, str], name: str, low: float, high: float) -> float:
    text = cells.get(name, "0")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise ValueError(f'{name} is "{text}", not a plain number from {low:g} to {high:,.0f}')
    return value


def _listings(rows_of: dict[str, list[_Row]], random: np.random.Generator) -> Listings:
    sizes = np.array([len(rows) for rows in rows_of.values()])
    city = np.repeat(np.arange(len(sizes)), sizes)
    columns = zip(*(row for rows in rows_of.values() for row in rows), strict=True)
    of: dict[str, Any] = dict(zip(_Row._fields, map(np.array, columns), strict=True))

    def medians(name: str) -> Floats:
        return np.array([np.median(of[name][city == at]) for at in range(len(sizes))])

    cities = Cities(
        name=np.array(list(rows_of)),
        share=sizes / sizes.sum(),
        usual_price=medians("price"),
        latitude=medians("latitude"),
        longitude=medians("longitude"),
    )
    km = km_between(of["latitude"], of["longitude"], cities.latitude[city], cities.longitude[city])
    quality = _likely_quality(of["rating"], of["reviews"], random)
    character = make_character(quality, city, of["neighbourhood"], random)
    return Listings(cities=cities, city=city, distance_km=km.round(2), character=character, **of)


def _likely_quality(rating: Floats, reviews: Ints, random: np.random.Generator) -> Floats:
    """A draw from what the rating leaves possible: the more reviews, the nearer to it."""
    rated = ~np.isnan(rating)
    seen = np.zeros_like(rating)
    if rated.any():
        seen[rated] = (rating[rated] - rating[rated].mean()) / (rating[rated].std() or 1)
    trust = reviews / (reviews + REVIEW_NOISE**2)
    return np.asarray(random.normal(trust * seen, np.sqrt(1 - trust)))
