"""The settings that name columns: their roles, the features, and the formula."""

import re
from collections import Counter
from collections.abc import Container
from functools import lru_cache
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from rankloop_core.config.expressions import inputs_of, parse, time_part
from rankloop_core.config.section import Section
from rankloop_core.proto.model_pb2 import Derived
from rankloop_core.values.spelling import ITEM_SEPARATORS

ColumnName = Annotated[str, Field(pattern=r"\S")]

MAX_FEATURES = 2_000
MAX_CATEGORIES = 1_000_000
"""Of one feature, in one shard of a day."""


LOCATION_NUMBERS = ("location.north", "location.east")
NEIGHBOURHOOD = "location.neighbourhood"
LOCATION_FEATURES = (*LOCATION_NUMBERS, NEIGHBOURHOOD)

ENGINE_RANK: Final = "engine_rank"
ENGINE_INPUTS: Final = (ENGINE_RANK, "engine_score")
"""What /rank adds to each candidate: its place in the caller's order, and the caller's score."""


@lru_cache(maxsize=10_000)
def column_key(name: str) -> str:
    """What two spellings of one column's name have in common.

    >>> column_key(" Search ID") == column_key("search_id")
    True
    """
    return re.sub(r"\s+", "_", name.strip()).lower()


def list_item(name: str) -> tuple[str, str] | None:
    """The list column and the item, if the feature says whether a list has an item.

    >>> list_item("amenities[Hot water]"), list_item("price")
    (('amenities', 'Hot water'), None)
    """
    found = re.fullmatch(r"(.+?)\[(.+)\]", name, re.DOTALL)
    return (found[1], found[2]) if found else None


def column_for(name: str | None, columns: Container[str]) -> str | None:
    """Which of the columns a feature is read from: its own, or else its list or its time.

    >>> column_for("Amenities[Wifi]", ["amenities"]), column_for("price", ["amenities"])
    ('amenities', None)
    """
    return next((key for key in _sources(name) if key in columns), None)


@lru_cache(maxsize=10_000)
def _sources(name: str | None) -> tuple[str, ...]:
    item = list_item(name or "") or time_part(name or "")
    return tuple(map(column_key, filter(None, (name, item and item[0]))))


class Columns(Section):
    """Which column of the logs plays which role."""

    search: ColumnName
    time: ColumnName
    listing: ColumnName
    booked: ColumnName | None = None
    clicked: ColumnName | None = None
    position: ColumnName | None = None
    guest: ColumnName | None = None
    randomised: ColumnName | None = None
    market: ColumnName | None = None
    price: ColumnName | None = None
    score: ColumnName | None = None
    """What the ranker that ordered the page gave the listing."""

    def of(self, role: str) -> str:
        """The role's column. If none is named, that in which hosts' events or a list give it."""
        return getattr(self, role) or EVENT_ROLES[role]

    @property
    def named(self) -> list[str]:
        return [name for name in self.model_dump().values() if name]


CLICKED_AT, BOOKED_AT = "event.clicked_at", "event.booked_at"
"""When a result's first click and first booking came. A booking that was cancelled counts here."""

ACTIONS = "event.actions"
"""The list of the actions that a result's clicks named, such as "add_to_cart"."""

UNSHOWN = "event.unshown"
"""In the first row of a search that explores: the candidates that it did not show.

They are no impressions, so they stay one text, the JSON `{"columns": [...], "rows": [[...]]}`.
"""

EVENT_TIME = "event.time"
EVENT_ROLES = {role: f"event.{role}" for role in Columns.model_fields.keys() - {"market", "price"}}
"""Events say themselves what plays these roles. `extract` gives the columns these names."""


class LocationColumns(Section):
    latitude: ColumnName
    longitude: ColumnName
    city: ColumnName | None = None
    centre_latitude: ColumnName | None = None
    centre_longitude: ColumnName | None = None

    @property
    def coordinates(self) -> list[str]:
        centre = filter(None, (self.centre_latitude, self.centre_longitude))
        return [self.latitude, self.longitude, *centre]

    @model_validator(mode="after")
    def _whole_points(self) -> Self:
        if len(set(self.coordinates)) not in (2, 4):
            raise ValueError("name a column of its own for each coordinate, or none for the centre")
        return self


RATES = "rates."
MAX_RATE_KEYS = 10_000_000


class Rate(Section):
    """How often the impressions with the same values in `by` have lately had an event."""

    name: str = Field(pattern=r"^[a-z0-9_]+$", max_length=64)
    event: Literal["click", "booking"]
    by: tuple[ColumnName, ...] = Field(min_length=1, max_length=8)
    days: int = Field(28, ge=1, le=366)
    group: tuple[ColumnName, ...] | None = Field(None, max_length=8)
    """A rate is shrunk towards that of the rows with the same values here. None is the market."""
    max_keys: int = Field(MAX_RATE_KEYS, ge=1, le=MAX_RATE_KEYS)


def rate_features(name: str) -> tuple[str, str]:
    """The features that a rate gives: the smoothed rate, and the count of its events."""
    return f"{RATES}{name}", f"{RATES}{name}.count"


class Features(Section):
    rates: tuple[Rate, ...] = Field((), max_length=32)
    numeric: tuple[ColumnName, ...] = Field((), validate_default=True)
    """With the features of `rates`, whether or not the config lists them."""
    categorical: tuple[ColumnName, ...] = ()
    static: tuple[ColumnName, ...] = ()
    location: LocationColumns | None = None
    derived: dict[ColumnName, Annotated[str, Field(max_length=1_000)]] = Field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    @property
    def inputs(self) -> "Features":
        """The columns that are read: the features, and those that others are derived from."""
        if self.location is None and not self.derived:
            return self
        place = self.location
        cities = [place.city] if place and place.city else []
        sources = [name for each in self.expressions for name in inputs_of(each.expression)]
        numeric = [*self.numeric, *(place.coordinates if place else ()), *sources]
        return Features.model_construct(
            numeric=tuple(dict.fromkeys(numeric)),
            categorical=tuple(dict.fromkeys([*self.categorical, *cities])),
            static=self.static,
        )

    @property
    def expressions(self) -> list[Derived]:
        """The derived features. Each column has one spelling in them all, the listed one if any."""
        listed = *self.names, *(self.location.coordinates if self.location else ())
        known = {column_key(name): name for name in listed}
        found = []
        for name, text in sorted(self.derived.items()):
            try:
                tree = parse(text, lambda column: known.setdefault(column_key(column), column))
            except ValueError as error:
                raise ValueError(f"derived.{name}: {error}") from None
            found.append(Derived(name=name, expression=tree))
        return found

    @property
    def times(self) -> list[str]:
        """The columns of times that derived features take parts of."""
        parts = map(time_part, set(self.inputs.numeric) - set(self.numeric))
        return sorted({part[0] for part in parts if part})

    def only(self, *, static: bool) -> "Features":
        """The static features, or the others. Either may be none."""
        return Features.model_construct(
            numeric=tuple(name for name in self.numeric if (name in self.static) == static),
            categorical=tuple(name for name in self.categorical if (name in self.static) == static),
        )

    @field_validator("numeric")
    @classmethod
    def _with_rates(cls, numeric: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        rates = info.data.get("rates", ())
        given = [feature for rate in rates for feature in rate_features(rate.name)]
        return (*(name for name in numeric if name not in given), *given)

    @model_validator(mode="after")
    def _derived_from_raw_values(self) -> Self:
        inputs, own = self.inputs, set(map(column_key, self.derived))
        for name in (*inputs.names, *self.times):
            if column_key(name) in own:
                raise ValueError(f'"{name}" is derived, so it is not listed, nor in an expression')
        for name in set(inputs.numeric).difference(self.numeric).intersection(inputs.categorical):
            raise ValueError(f'"{name}" is categorical, so nothing can be derived from it')
        for name in set(self.times).intersection(inputs.names):
            raise ValueError(f'"{name}" is a time in an expression, so it is no number or category')
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = (*self.inputs.names, *self.derived)
        keys = Counter(map(column_key, names))
        if len(names) > MAX_FEATURES:
            raise ValueError(f"there are {len(names):,}, and the limit is {MAX_FEATURES:,}")
        if not keys:
            raise ValueError("name at least one numeric or categorical feature")
        for name in names:
            if keys[column_key(name)] > 1:
                raise ValueError(f'"{name}" is listed twice')
            if column_key(name) in LOCATION_FEATURES:
                raise ValueError(f'"{name}" comes from [features.location], and is not listed')
        for name in self.static:
            if name not in self.inputs.names:
                raise ValueError(f'"{name}" is static, but neither numeric nor categorical')
        return self

    @model_validator(mode="after")
    def _items_can_match(self) -> Self:
        keys = set(map(column_key, self.inputs.names))
        for column, item in filter(None, map(list_item, self.numeric)):
            if column_key(column) in keys:
                raise ValueError(f'"{column}" is a list, so only its items can be features')
            if re.search(ITEM_SEPARATORS, item) or item != item.strip(" '"):
                raise ValueError(
                    f'no list can have the item "{item}", since lists are cut at commas, '
                    "semicolons, bars, brackets and quotation marks, and trimmed"
                )
        return self


class Term(Section):
    """A column's part in the formula: `weight * x`, or with `log`, `weight * log(1 + x)`."""

    weight: float = Field(ge=-1e6, le=1e6)
    missing: float = 0
    log: bool = False

    @model_validator(mode="before")
    @classmethod
    def _bare_weight(cls, values: Any) -> Any:
        return values if isinstance(values, dict | Term) else {"weight": values}
