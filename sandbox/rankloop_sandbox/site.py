"""The marketplace as rankloop meets it: a folder with a config and a log file for each day."""

from datetime import date
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv


def write_config(folder: Path) -> Path:
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    path = folder / "rankloop.toml"
    path.write_bytes(files("rankloop_sandbox").joinpath("rankloop.toml").read_bytes())
    return path


def write_log(folder: Path, day: date, impressions: pa.Table) -> Path:
    path = folder / "logs" / f"{day}.csv"
    pyarrow.csv.write_csv(impressions, path)
    return path


def with_prices_in_cents(impressions: pa.Table) -> pa.Table:
    """The day as a faulty release would log it."""
    cents = pc.round(pc.multiply(impressions["price"], 100))
    return impressions.set_column(impressions.schema.get_field_index("price"), "price", cents)
