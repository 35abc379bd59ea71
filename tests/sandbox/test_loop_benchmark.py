import math
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.loop.experiments import aa_winners, traffic_saved
from rankloop_validation.experiments import sequential


def test_aa_tests_catch_an_interval_that_may_be_read_only_once(monkeypatch):
    random = np.random.default_rng(0)
    days = [
        dict(zip(random.integers(9_000, size=1_000), random.poisson(0.25, 1_000), strict=True))
        for _ in range(14)
    ]
    assert aa_winners(days, 200, seed=0) <= 10
    monkeypatch.setattr(sequential, "radius", lambda variance, _: 1.96 * math.sqrt(variance))
    assert aa_winners(days, 200, seed=0) > 20


def test_the_traffic_saved_is_the_ratio_of_guests_at_equal_sureness():
    def report(kind, guests, effect, standard_error):
        unscaled = math.expm1 if kind == "ab" else float
        change, high = unscaled(effect), unscaled(effect + sequential.radius(standard_error**2))
        experiment, winner = SimpleNamespace(kind=kind), "live" if high < 0 else None
        return SimpleNamespace(
            experiment=experiment, guests=guests, change=change, high=high, winner=winner
        )

    # Twice the standard errors from a quarter of the guests.
    interleaved = report("interleave", 5_000, -0.08, 0.01)
    assert traffic_saved(report("ab", 20_000, -0.12, 0.03), interleaved) == pytest.approx(16)
    assert traffic_saved(report("ab", 20_000, -0.01, 0.03), interleaved) is None
