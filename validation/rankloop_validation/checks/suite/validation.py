"""Assembles the run's suite from its config, and validates its profile series with it."""

from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from rankloop_core.errors import RankloopError
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import checked_features
from rankloop_validation.checks.series.profile_series import ProfileSeries
from rankloop_validation.checks.suite import expectations as expect


@dataclass(frozen=True)
class Validation:
    failures: list[Failure]
    """Earliest first."""
    notes: list[str]
    outcome: Any
    """Great Expectations' own result."""


def validate(series: ProfileSeries) -> Validation:
    """Run every check. Nothing is read or written, and no call leaves the machine."""
    context = gx.get_context(mode="ephemeral")
    context.enable_analytics(False)
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("rankloop").add_dataframe_asset("profiles")
    table = pd.DataFrame({"series": [series]})
    batch = asset.add_batch_definition_whole_dataframe("window").get_batch({"dataframe": table})
    outcome = batch.validate(gx.ExpectationSuite("window", _expectations(series)))

    failures, notes = [], []
    for result in outcome.results:
        if "details" not in result.result:  # the expectation raised, so nothing is known
            raise RankloopError(f"A check could not be run: {result.exception_info}")
        details = result.result.pop("details")
        for failure, plot in zip(details["failures"], details["plots"], strict=True):
            failures.append(Failure.model_validate(failure | {"plot": plot}))
        notes += details["notes"]
    failures.sort(key=lambda failure: (failure.day or series.day, failure.message))
    return Validation(failures, notes, outcome)


def _expectations(series: ProfileSeries) -> list[expect.SeriesExpectation]:
    if not series.rows[series.in_window].any():
        return [expect.ExpectUsualTraffic()]
    return [
        expect.ExpectColumnsToBeLogged(),
        expect.ExpectUsualTraffic(),
        expect.ExpectUsualBookings(),
        expect.ExpectNoLabelLeakage(),
        *([expect.ExpectNoTrainingServingSkew()] if series.scores else []),
        *([expect.ExpectSignalsAsServed()] if series.served_signals else []),
        *(
            expect.ExpectFeatureNotToDrift(column=expect.escaped(name))
            for name in checked_features(series.recipe).names
        ),
    ]
