"""Prints the speed of reading training rows as a ratio to CSV through tf.data."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.input.formats import Reader, as_csv, as_dataset, as_examples, block_reader
from benchmarks.input.waiting import pipeline_rates, shares
from benchmarks.train.data import make_searches, make_static
from rankloop_model.data.searches import NO_STATIC_INPUTS

_RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=8_000, help="to read")
    parser.add_argument("--training-searches", type=int, default=60_000)
    arguments = parser.parse_args()
    static = make_static()
    searches = make_searches(arguments.searches, static, 1)
    whole = searches.with_static_inputs(static)
    matrix = np.column_stack([searches.search, searches.grades, whole.dense]).astype(np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        readers = {
            "csv": as_csv(matrix, folder / "rows.csv"),
            "examples": as_examples(matrix, folder / "examples"),
            "blocks_without_static_table": block_reader(
                as_dataset(whole, NO_STATIC_INPUTS, folder / "whole")
            ),
            "blocks": block_reader(as_dataset(searches, static, folder / "blocks")),
        }
        runs = [
            {name: _rate(read, len(matrix)) for name, read in readers.items()}
            for _ in range(1 + _RUNS)
        ]
        larger = make_searches(arguments.training_searches, static, 2)
        files = as_dataset(larger, static, folder / "larger")
        pipeline, training = pipeline_rates(files, folder), shares(files, folder)
    rates = {name: median(run[name] for run in runs[1:]) for name in readers} | pipeline
    result = {
        "speedup": round(rates["blocks"] / rates["csv"], 1),
        "examples_speedup": round(rates["examples"] / rates["csv"], 2),
        "static_table_speedup": round(rates["blocks"] / rates["blocks_without_static_table"], 1),
        "cache_speedup": round(rates["pipeline_cached"] / rates["pipeline_streamed"], 1),
        "rows_a_second": {name: round(rate) for name, rate in rates.items()},
        "rows": len(matrix),
    }
    print(json.dumps(result | training))


def _rate(read: Reader, rows: int) -> float:
    start = time.perf_counter()
    if (found := read()) != rows:
        raise RuntimeError(f"A reader gave {found} rows of {rows}.")
    return rows / (time.perf_counter() - start)


if __name__ == "__main__":
    main()
