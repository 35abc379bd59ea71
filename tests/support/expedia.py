"""The Expedia sample as a warehouse would keep it. RANKLOOP_TEST_DATA has the folder expedia/."""

import os
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest

OF_A_HOTEL = ["prop_starrating", "prop_brand_bool", "prop_location_score1"]
_LABELS = ["click_bool", "booking_bool", "gross_bookings_usd"]


def sample_folder():
    if "RANKLOOP_TEST_DATA" not in os.environ:
        pytest.skip("RANKLOOP_TEST_DATA is not set")
    return Path(os.environ["RANKLOOP_TEST_DATA"], "expedia")


def one_file_settings():
    """The sample's own config."""
    settings = tomllib.loads((sample_folder() / "rankloop.toml").read_text())
    settings["logs"]["path"] = str(sample_folder() / settings["logs"]["path"])
    return settings


def four_tables(since):
    """By name, with typed columns. A click comes a minute after its search, an order ten."""
    options = pyarrow.csv.ConvertOptions(column_types={"date_time": pa.timestamp("us")})
    rows = pyarrow.csv.read_csv(sample_folder() / "impressions.csv.gz", convert_options=options)
    rows = rows.filter(pc.field("date_time") >= pa.scalar(since).cast(pa.timestamp("us")))

    def actions(flag, time, minutes):
        own = rows.filter(pc.field(flag) == 1)
        later = pc.add(own["date_time"], pa.scalar(60 * minutes, pa.duration("s")))
        return pa.table({"request_id": own["srch_id"], "hotel": own["prop_id"], time: later})

    versions = rows.group_by(["prop_id", *OF_A_HOTEL, "date_time"], use_threads=False).aggregate([])
    return {
        "impressions": rows.drop_columns([*_LABELS, *OF_A_HOTEL]),
        "clicks": actions("click_bool", "clicked_at", 1),
        "orders": actions("booking_bool", "paid_at", 10),
        "items": versions.rename_columns({"prop_id": "id", "date_time": "valid_from"}),
    }


def four_table_settings(paths):
    """The sample's config, for the four tables at these paths."""
    settings, keys = one_file_settings(), {"listing": "hotel", "search": "request_id"}
    logs = settings["logs"]
    del logs["columns"]["booked"], logs["columns"]["clicked"]
    logs["path"] = paths["impressions"]
    logs["clicks"] = {"path": paths["clicks"], "time": "clicked_at", **keys}
    logs["bookings"] = {"path": paths["orders"], "time": "paid_at", **keys}
    logs["listings"] = {"path": paths["items"], "listing": "id", "time": "valid_from"}
    return settings
