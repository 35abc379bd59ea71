"""The guard against a candidate that is fine on the whole and hurts one part of the traffic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_core.config.gate import GateSettings
from rankloop_core.records.verdict import Guard, Slice
from rankloop_core.wording import counted, percent
from rankloop_validation.gate.evidence import (
    LEAST_NDCG,
    MIN_UNITS,
    Z_95,
    Positives,
    count_units,
    standard_error,
)
from rankloop_validation.gate.position_bias import weights
from rankloop_validation.gate.propensities import Propensities

_LEVEL = 0.05
_FAILURES_NAMED = 5


@dataclass(frozen=True)
class SliceKeys:
    """The slices to which each positive belongs."""

    market: NDArray[np.str_]
    """Empty where it is not known."""
    new_listing: Flags
    new_guest: Flags


def measure_slices(
    positives: Positives, slice_keys: SliceKeys, propensities: Propensities, settings: GateSettings
) -> list[Slice]:
    """Those with enough guests to judge, the likeliest to be hurt first.

    Holm's correction keeps the chance of any false alarm among them at 5% (Holm, "A simple
    sequentially rejective multiple test procedure", 1979).
    """
    found = [
        _measure(name, positives, rows, propensities, max(margin, settings.margin))
        for name, rows, margin in _slices(slice_keys, settings)
        if count_units(positives.unit[rows]) >= MIN_UNITS
    ]
    found.sort(key=lambda one: (one.p, one.change))
    corrected = holm([one.p for one in found])
    return [
        one.model_copy(update={"p": float(p), "failed": bool(p < _LEVEL)})
        for one, p in zip(found, corrected, strict=True)
    ]


def holm(ascending: Sequence[float]) -> Floats:
    """Adjusted p-values: the i-th of n times n - i + 1, and no less than those before it.

    >>> holm([0.01, 0.04, 0.05]).tolist()
    [0.03, 0.08, 0.08]
    """
    remaining = np.arange(len(ascending), 0, -1)
    return np.minimum(np.maximum.accumulate(remaining * np.array(ascending, float)), 1)


def slice_guard(slices: Sequence[Slice]) -> Guard:
    """Fails if any slice is shown to lose more than its margin."""
    if not slices:
        finding = f"No slice has {MIN_UNITS} guests or searches with a click or a booking."
        return Guard(name="slices", outcome="skipped", finding=finding)
    failed = [one for one in slices if one.failed]
    if not failed:
        finding = f"Of {counted(len(slices), 'slice')}, none is shown to lose more than its margin."
        return Guard(name="slices", outcome="passed", finding=finding)
    named = [
        f"{one.name} ({one.change:+.1%}, where -{percent(one.margin)} is allowed)"
        for one in failed[:_FAILURES_NAMED]
    ]
    more = f" and {len(failed) - len(named)} more" if len(failed) > len(named) else ""
    finding = (
        f"It is worse for {', '.join(named)}{more}, of {counted(len(slices), 'slice')} tested."
    )
    return Guard(name="slices", outcome="failed", finding=finding)


def _slices(slice_keys: SliceKeys, settings: GateSettings) -> Iterator[tuple[str, Ints, float]]:
    yield "new listings", np.flatnonzero(slice_keys.new_listing), settings.new_listing_margin
    yield "new guests", np.flatnonzero(slice_keys.new_guest), settings.slice_margin
    order = np.argsort(slice_keys.market, kind="stable")
    names, starts = np.unique(slice_keys.market[order], return_index=True)
    for name, rows in zip(names, np.split(order, starts[1:]), strict=True):
        if name:
            yield f"market {name}", rows, settings.slice_margin


def _measure(
    name: str, positives: Positives, rows: Ints, propensities: Propensities, margin: float
) -> Slice:
    """A loss counts only if it is there under every position bias that may be true.

    Holm's correction asks for tails that resamples do not reach, so this is a t-test of what the
    candidate has beyond the least that is allowed.
    """
    unit = positives.unit[rows]
    changes, errors, t = np.empty((3, len(propensities.curves)))
    each = weights(propensities.curves, positives.rank[rows], positives.booked[rows])
    for at, weight in enumerate(each):
        ours, theirs = (weight * s[rows] for s in (positives.candidate, positives.baseline))
        spare = ours - (1 - margin) * theirs
        total = max(theirs.sum(), LEAST_NDCG)
        error = standard_error(spare - spare.mean(), unit)
        changes[at], errors[at] = ours.sum() / total - 1, error / total
        t[at] = spare.sum() / error if error else np.copysign(np.inf, spare.sum())
    units = count_units(unit)
    return Slice(
        name=name,
        units=units,
        change=changes[0],
        low=min(changes - Z_95 * errors),
        high=max(changes + Z_95 * errors),
        margin=margin,
        p=stdtr(units - 1, t.max()),
    )
