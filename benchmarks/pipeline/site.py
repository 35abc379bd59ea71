"""Writes the sandbox's config here, and links so many days of simulated logs beside it."""

from datetime import timedelta
from pathlib import Path

import pyarrow.csv
import typer

from benchmarks.pipeline.sizes import FIRST_DAY
from rankloop_sandbox.marketplace import RESULTS, Marketplace
from rankloop_sandbox.site import write_config


def main(kept: Path, rows: int, days: int) -> None:
    write_config(Path.cwd())
    kept.mkdir(parents=True, exist_ok=True)
    market = Marketplace()
    for day in (FIRST_DAY + timedelta(ahead) for ahead in range(days)):
        file, draft = kept / f"{rows}-{day}.csv", kept / "draft"
        if not file.exists():
            pyarrow.csv.write_csv(market.day(day, round(rows / RESULTS)), draft)
            draft.rename(file)
        Path(f"logs/{day}.csv").symlink_to(file)


if __name__ == "__main__":
    typer.run(main)
