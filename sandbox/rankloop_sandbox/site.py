"""The marketplace as rankloop meets it: a folder with a config, and logs or snapshots."""

from datetime import date
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv


def write_config(folder: Path) -> Path:
    """For a site that is given an impression table each day."""
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    return _copy_config("rankloop.toml", folder)


def write_closed_loop_config(folder: Path) -> Path:
    """For a site that learns from its own host's events."""
    folder.mkdir(parents=True, exist_ok=True)
    return _copy_config("closed_loop.toml", folder)


def write_log(folder: Path, day: date, impressions: pa.Table) -> Path:
    path = folder / "logs" / f"{day}.csv"
    pyarrow.csv.write_csv(impressions, path)
    return path


def write_snapshot(folder: Path, snapshot: pa.Table) -> Path:
    path = folder / "listings.csv"
    pyarrow.csv.write_csv(snapshot, path)
    return path


def with_prices_in_cents(table: pa.Table) -> pa.Table:
    """Impressions or a snapshot, as a faulty release would write them."""
    cents = pc.round(pc.multiply(table["price"], 100))
    return table.set_column(table.schema.get_field_index("price"), "price", cents)


def _copy_config(name: str, folder: Path) -> Path:
    path = folder / "rankloop.toml"
    path.write_bytes(files("rankloop_sandbox").joinpath(name).read_bytes())
    return path
