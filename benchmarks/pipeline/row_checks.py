"""The peer of `check`: Great Expectations' own expectations on the rows, in pandas.

Like `check`, it looks at each day and at each market of each day. It has it easier: its table is
already typed, its bounds are given rather than learned from earlier days, it keeps no failing rows
and writes no report, and it has nothing for leaks or second humps.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import great_expectations as gx
import great_expectations.expectations as expect
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from benchmarks.pipeline.stopwatch import printing_its_time
from rankloop_core.config import Config, load_config

_QUANTILES = [0.01, 0.25, 0.5, 0.75, 0.99]


def expectations(config: Config, usual: pd.DataFrame) -> Iterator[Any]:
    yield expect.ExpectTableRowCountToBeBetween(min_value=1)
    yield expect.ExpectColumnMeanToBeBetween(column=config.logs.columns.booked, max_value=0.5)
    for name in config.features.names:
        yield expect.ExpectColumnValuesToNotBeNull(column=name, mostly=0.5)
        yield expect.ExpectColumnMostCommonValueToBeInSet(
            column=name, value_set=usual[name].mode().tolist(), ties_okay=True
        )
    for name in config.features.numeric:
        low, high = float(usual[name].min()), float(usual[name].max())
        yield expect.ExpectColumnValuesToBeBetween(column=name, min_value=low, max_value=high)
        ranges = {"quantiles": _QUANTILES, "value_ranges": [[low, high]] * len(_QUANTILES)}
        yield expect.ExpectColumnQuantileValuesToBeBetween(column=name, quantile_ranges=ranges)
    for name in config.features.categorical:
        yield expect.ExpectColumnValuesToBeInSet(column=name, value_set=list(usual[name].unique()))


def main() -> None:
    config = load_config(Path("rankloop.toml"))
    roles = config.logs.columns
    duckdb.sql(f"""COPY (SELECT {", ".join(config.features.names)}, {roles.booked},
        {roles.time}::DATE AS day FROM 'copy.parquet')
        TO 'days' (FORMAT parquet, PARTITION_BY day)""")
    days = sorted(Path("days").iterdir())
    usual = pd.read_parquet(days[0])
    with printing_its_time():
        context = gx.get_context(mode="ephemeral")
        context.enable_analytics(False)
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        asset = context.data_sources.add_pandas("peer").add_dataframe_asset("rows")
        batches = asset.add_batch_definition_whole_dataframe("rows")
        suite = gx.ExpectationSuite("peer", list(expectations(config, usual)))
        for day in days:
            rows = pd.read_parquet(day)
            # Splitting in pandas is quicker than an expectation's row_condition.
            for part in (rows, *(market for _, market in rows.groupby(roles.market))):
                batch = batches.get_batch({"dataframe": part})
                outcome = batch.validate(suite, result_format="BOOLEAN_ONLY")
                for result in outcome.results:
                    if result.exception_info.get("raised_exception") is not False:
                        raise SystemExit(f"The peer could not run: {result}")


if __name__ == "__main__":
    main()
