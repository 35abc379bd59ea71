"""Reads a table of listings into a snapshot. Any row that cannot be used refuses the table."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankloop_core.config import Config
from rankloop_core.config.columns import column_key, list_item
from rankloop_core.config.signals import compared_columns, is_derived, uses_coview
from rankloop_core.proto import snapshot_pb2 as pb
from rankloop_core.proto.signals_pb2 import Pricing
from rankloop_core.records.snapshots import SNAPSHOT_FORMAT
from rankloop_core.sql import open_engine
from rankloop_core.values.columns import Values, categories
from rankloop_ingest.calendars import calendar_of, nights_of
from rankloop_ingest.logs.impressions import codes, logged_columns
from rankloop_ingest.tables.strict import WholeFile, load_whole

log = logging.getLogger(__name__)

# Neither fits an id with leading zeros or many digits, nor versions such as 2.1 and 2.10.
_PLAIN_NUMBERS = r"^-?(0|[1-9]\d{0,8})(\.\d*[1-9])?$", r"^-?(0|[1-9]\d{0,8})(\.\d\d)?$"


def read_snapshot_table(path: Path, config: Config) -> pb.Snapshot:
    """All of the snapshot but its version, its formula and its signals."""
    roles = config.search.columns
    with open_engine() as engine:
        file = load_whole(engine, path, _needed(config), config.logs.null, config.logs)
        numeric = _numeric_columns(file.values, config)
        _refuse_unusable(file, config, numeric)
        nights = nights_of(file, roles.unavailable, config.logs.time_format)

        order = np.argsort(codes(file.values.keys(roles.listing)))
        values = file.values.take(order)
        hidden = set(map(column_key, (roles.unavailable, *config.logs.drop)))
        hidden -= set(
            map(column_key, (roles.latitude, roles.longitude, roles.city, roles.capacity))
        )
        for name in config.formula:
            if not values.has(name):
                log.warning(
                    '%s has no "%s", so [formula] takes it from each request.', file.name, name
                )
        return pb.Snapshot(
            format=SNAPSHOT_FORMAT,
            listings=values.keys(roles.listing).to_pylist(),
            columns=[
                _column(values, name, name in numeric, config)
                for name in logged_columns(values)
                if name not in hidden
            ],
            latitude=column_key(roles.latitude),
            longitude=column_key(roles.longitude),
            city=column_key(roles.city),
            capacity=column_key(roles.capacity) if values.has(roles.capacity) else "",
            unavailable=calendar_of(nights.take(order)),
            page_size=config.search.page_size,
            randomised_share=config.search.randomised_share,
            explore_share=config.search.explore_share,
            pricing=_pricing(values, config),
            request_numbers=[
                column_key(name)
                for name in config.features.inputs.numeric
                if not values.has(name) and not is_derived(name)
            ],
            missing_spellings=config.logs.null,
            decimal_marks=_decimal_marks(values, config),
        )


def _decimal_marks(values: Values, config: Config) -> str:
    """Those of the table and of the logs. Events have points, whatever the config says."""
    of_logs = "." if config.logs.is_events else config.logs.decimal_mark
    of_table = values.decimal_mark
    return of_table if of_table and of_logs in (None, of_table) else ".,"


def _needed(config: Config) -> list[str]:
    """Capacity, availability and a price's bounds are optional, unless the config names them."""
    roles = config.search.columns
    needed = [roles.listing, roles.latitude, roles.longitude, roles.city]
    needed += [getattr(roles, role) for role in sorted(roles.model_fields_set)]
    needed += compared_columns(config.features, config.logs)
    if uses_coview(config.features):  # a host finds a new listing's start by these
        needed += filter(None, (config.logs.columns.market, *config.signals.coview.alike))
    if pricing := config.signals.pricing:
        named = sorted(pricing.model_fields_set & {"min_price", "max_price"})
        needed += [config.logs.columns.price or "", pricing.opt_in]
        needed += [getattr(pricing, bound) for bound in named]
    return needed


def _pricing(values: Values, config: Config) -> Pricing | None:
    if (settings := config.signals.pricing) is None:
        return None
    price, opt_in, min_price, max_price = (
        column_key(name) if values.has(name) else "" for name in _priced_by(config)
    )
    return Pricing(
        price=price,
        opt_in=opt_in,
        min_price=min_price,
        max_price=max_price,
        max_age_days=settings.max_age_days,
    )


def _priced_by(config: Config) -> list[str]:
    pricing, price = config.signals.pricing, config.logs.columns.price
    return (
        [price, pricing.opt_in, pricing.min_price, pricing.max_price] if pricing and price else []
    )


def _numeric_columns(values: Values, config: Config) -> list[str]:
    roles = config.search.columns
    names = roles.latitude, roles.longitude, roles.capacity, *config.features.inputs.numeric
    names += (*config.formula, *_priced_by(config))
    return sorted(set(map(column_key, names)) & set(values.columns))


def _refuse_unusable(file: WholeFile, config: Config, numeric: list[str]) -> None:
    values, roles = file.values, config.search.columns
    first = np.zeros(values.length, bool)
    first[np.unique(codes(file.ids(roles.listing)), return_index=True)[1]] = True
    file.require(first, roles.listing, "an id of its own")
    for name, most in (roles.latitude, 90), (roles.longitude, 180):
        file.require(np.abs(values.numbers(name)) <= most, name, f"from -{most} to {most}")
    file.require_numbers(numeric)
    if pricing := config.signals.pricing:
        opted, low, high = map(values.numbers, _priced_by(config)[1:])
        file.require(np.isin(np.nan_to_num(opted), (0, 1)), pricing.opt_in, "true or false")
        fits = np.isnan(high) | (high > 0) & (high >= np.nan_to_num(low))
        file.require(fits, pricing.max_price, f"above 0, and at least {pricing.min_price}")


def _column(values: Values, name: str, numeric: bool, config: Config) -> pb.ListingColumn:
    """A column that the config says nothing of is numeric if all of it plainly is."""
    roles, features = config.search.columns, config.features.inputs
    keyed = name in map(column_key, (roles.listing, roles.city, *features.categorical))
    listed = any(column_key(item[0]) == name for item in map(list_item, features.numeric) if item)
    if numeric := numeric or (not keyed and not listed and _is_plainly_numeric(values, name)):
        texts = pa.array(values.numbers(name) + 0, from_pandas=True).cast(pa.string())
    elif keyed:
        texts = values.keys(name)
    else:  # it may be a list, whose "3,17" is no decimal
        texts = Values({name: values.logged(name)}, values.length, values.null).keys(name)
    return pb.ListingColumn(name=name, values=categories(texts).to_message(), numeric=numeric)


def _is_plainly_numeric(values: Values, name: str) -> bool:
    keys = values.keys(name)
    matches = (pc.match_substring_regex(keys.dictionary, each) for each in _PLAIN_NUMBERS)
    if not any(pc.all(found).as_py() for found in matches):
        return False
    spelt = keys.dictionary.cast(pa.float64()).take(keys.indices)
    # Among decimal commas, "1.234" is over a thousand.
    return np.array_equal(spelt, values.numbers(name), equal_nan=True)
