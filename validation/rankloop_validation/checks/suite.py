"""Assembles the run's suite from its config, and validates the window's profile with it."""

from collections.abc import Iterator, Sequence

import great_expectations as gx
from great_expectations.data_context.types.base import ProgressBarsConfig

from rankloop_core.errors import RankloopError
from rankloop_core.runs import Run
from rankloop_validation.checks import expectations as expect
from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.profile import Profile, profile_table, profiled_columns


def validate(run: Run, profiles: Sequence[Profile]) -> tuple[int, list[Failure]]:
    """How many expectations were tried, and what failed, earliest first."""
    days = [day for day in run.window.days if day not in run.excluded]
    table = profile_table(profiles, days, profiled_columns(run.recipe))

    context = gx.get_context(mode="ephemeral")
    context.enable_analytics(False)
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("rankloop").add_dataframe_asset("profile")
    batch = asset.add_batch_definition_whole_dataframe("window").get_batch({"dataframe": table})
    outcome = batch.validate(gx.ExpectationSuite("window", list(_expectations(run))))

    failures: list[Failure] = []
    for result in outcome.results:
        if "observed_value" not in result.result:  # the expectation raised, so nothing is known
            raise RankloopError(f"A check could not be run: {result.exception_info}")
        failures += map(Failure.model_validate, result.result["observed_value"])
    failures.sort(key=lambda failure: (failure.day or run.day, failure.message))
    return len(outcome.results), failures


def _expectations(run: Run) -> Iterator[expect.ProfileExpectation]:
    roles, features = run.recipe.logs.columns, run.recipe.features.inputs
    yield expect.ExpectUsualVolume(feature=roles.booked)
    yield expect.ExpectPlausibleBookings(
        feature=roles.booked, last_labelled_day=run.window.holdout[-1]
    )
    for name in profiled_columns(run.recipe):
        yield expect.ExpectColumnToBeLogged(feature=name)
    for name in features.names:
        yield expect.ExpectUsualShareOfValues(feature=name, last_training_day=run.window.train[-1])
    for name in features.numeric:
        if stated := run.recipe.checks.ranges.get(name):
            yield expect.ExpectValuesInStatedRange(feature=name, low=stated[0], high=stated[1])
            continue
        yield expect.ExpectValuesInUsualRange(feature=name)
        if name == roles.price:
            yield expect.ExpectValuesInStatedRange(feature=name, low=0, high=float("inf"))
