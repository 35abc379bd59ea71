"""Fitting a table of rates, and the hashes that it is keyed by."""

import hashlib

import numpy as np
import pyarrow as pa
import pytest

from rankloop_core.values.columns import Values
from rankloop_model.signals.rates import Counts, bands, fit_table, hashes, look_up


def looked_up(key, rank, impressions, events, max_keys=1000):
    key = np.asarray(key, np.uint64)
    counts = Counts(key, 0 * key, bands(rank), impressions * 1.0, events * 1.0)
    return look_up(fit_table(counts, max_keys), np.unique(key), 0 * np.unique(key))


def test_a_rate_is_the_listings_own_and_not_that_of_the_positions_it_was_shown_in():
    """Better listings are shown higher, and each moves up and down by a few places."""
    chance = np.random.default_rng(0)
    key, rank = np.repeat(np.arange(200), 8), np.tile(np.arange(1.0, 9), 200)
    appeal = chance.gamma(6, 0.02, 200)
    usual = (-appeal * chance.lognormal(0, 0.5, 200)).argsort().argsort() / 25 + 0.5
    impressions = np.rint(2000 * np.exp(-np.abs(rank - usual[key])))
    events = chance.binomial(impressions.astype(int), appeal[key] / rank)
    rates, counts = looked_up(key + 1, rank, impressions, events)
    raw = counts / np.bincount(key, impressions)
    assert np.std(np.log(raw / appeal)) > 0.5
    assert np.std(np.log(rates / appeal)) < 0.15


def test_beyond_the_limit_the_rarest_keys_are_left_out_and_get_the_prior():
    impressions, events = np.array([50, 10, 40]), np.array([5, 9, 6])
    rates, counts = looked_up([1, 2, 3], np.ones(3), impressions, events, max_keys=2)
    assert (counts.tolist(), rates[1]) == ([5, 0, 6], pytest.approx(0.2))


def test_a_hash_is_as_the_format_defines_it_whatever_the_spelling():
    def md5(text):
        return int.from_bytes(hashlib.md5(text.encode()).digest()[8:], "little")

    values = Values.of(pa.table({"a": ["7.0", " 7", None], "b": ["é", "é", "é"]}))
    expected = (md5("7") * 0x9E3779B97F4A7C15 + md5("é")) % 2**64
    assert hashes(values, ["a", "b"]).tolist() == [expected, expected, 0]
