import csv
import gzip
import math

import numpy as np
import pytest

from rankloop_sandbox.inside_airbnb import MAX_A_CITY, ListingsError, read_listings

USUAL = {
    "id": "1139844543126920713",
    "description": 'Two lines,\nand a "quote"',
    "neighbourhood_cleansed": "Södermalm",
    "latitude": "59.31",
    "longitude": "18.06",
    "room_type": "Entire home/apt",
    "accommodates": "4",
    "amenities": '["Wifi", "Oven, gas", "32\\" TV"]',
    "price": "$1,309.00",
    "number_of_reviews": "12",
    "review_scores_rating": "4.8",
}


def city_file(path, *changes):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as file:
        writer = csv.DictWriter(file, USUAL)
        writer.writeheader()
        writer.writerows(USUAL | change for change in changes or [{}])
    return path


def test_a_download_is_read_and_named_for_its_folder(tmp_path):
    (tmp_path / "hong_kong").mkdir()
    found = read_listings([city_file(tmp_path / "hong_kong" / "listings.csv.gz")]).listings
    assert found.cities.name.tolist() == ["Hong Kong"]
    assert (found.id[0], found.neighbourhood[0]) == ("1139844543126920713", "Södermalm")
    assert (found.price[0], found.capacity[0], found.amenities[0]) == (1309, 4, 3)


@pytest.mark.parametrize(
    ("column", "text", "field", "value"),
    [
        ("price", "85", "price", 85),
        ("price", " $40,035.50 ", "price", 40035.5),
        ("amenities", '{TV,"Cable TV"}', "amenities", 2),
        ("amenities", "[]", "amenities", 0),
        ("review_scores_rating", "96", "rating", 4.8),
        ("review_scores_rating", "0.0", "rating", math.nan),
        ("review_scores_rating", "N/A", "rating", math.nan),
        ("room_type", "Hotel room", "room_type", 1),
    ],
)
def test_other_spellings_give_the_right_value(tmp_path, column, text, field, value):
    found = read_listings([city_file(tmp_path / "a.csv", {column: text})]).listings
    assert getattr(found, field)[0] == pytest.approx(value, nan_ok=True)


def test_listings_that_cannot_be_booked_are_left_out_and_counted(tmp_path):
    rows = {}, {}, {"id": "2", "price": ""}, {"id": "3", "price": "$0.00"}
    real = read_listings([city_file(tmp_path / "a.csv", *rows)])
    assert len(real.listings) == 1
    assert real.left_out == {"repeated": 1, "without price": 1, "with a price or capacity of 0": 1}


def test_a_large_city_is_sampled(tmp_path):
    rows = [{"id": at} for at in range(MAX_A_CITY + 7)]
    real = read_listings([city_file(tmp_path / "a.csv", *rows)])
    assert (len(real.listings), real.left_out.total()) == (MAX_A_CITY, 7)


@pytest.mark.parametrize(
    ("column", "text"),
    [("price", "1.309,00"), ("price", "1.309"), ("latitude", "159"), ("id", "1.13984E+18")],
)
def test_a_value_that_would_be_a_guess_is_refused_with_its_line(tmp_path, column, text):
    with pytest.raises(ListingsError) as refusal:
        read_listings([city_file(tmp_path / "a.csv", {column: text})])
    assert all(word in str(refusal.value) for word in ("a.csv, line 3", column, text))


def test_files_that_cannot_be_used_are_refused(tmp_path):
    whole = city_file(tmp_path / "oslo.csv.gz")
    (tmp_path / "cut.csv.gz").write_bytes(whole.read_bytes()[:-20])
    (tmp_path / "summary.csv").write_text("id,latitude,longitude,room_type,price\n")
    for paths, words in (
        ([tmp_path / "absent.csv"], "cannot be read"),
        ([tmp_path / "cut.csv.gz"], "cannot be read"),
        ([tmp_path / "summary.csv"], "no column accommodates"),
        ([city_file(tmp_path / "free.csv", {"price": ""})], "no listing with a price"),
        ([whole, whole], "second file for Oslo"),
    ):
        with pytest.raises(ListingsError, match=words):
            read_listings(paths)


def test_real_cities_keep_their_own_currencies(real_files):
    found = read_listings(real_files).listings
    usual = dict(zip(found.cities.name, found.cities.usual_price, strict=True))
    assert usual["Stockholm"] > 10 * usual["Antwerp"]
    assert np.nanmax(found.rating) == 5
    assert np.isfinite(found.character.quality).all()
