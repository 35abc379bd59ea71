"""The rules as Great Expectations expectations on the profile table."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import date
from typing import Any

import pandas as pd
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from rankloop_validation.checks import columns, traffic
from rankloop_validation.checks.findings import Failure


class WholeProfile(TableMetricProvider):  # type: ignore[misc]
    metric_name = "table.profile"

    @metric_value(engine=PandasExecutionEngine)  # type: ignore[untyped-decorator]
    def _pandas(cls, execution_engine: Any, metric_domain_kwargs: Any, **_: Any) -> pd.DataFrame:  # noqa: N805
        return execution_engine.get_domain_records(metric_domain_kwargs)


class ProfileExpectation(BatchExpectation, ABC):  # type: ignore[misc]
    feature: str

    metric_dependencies = ("table.profile",)
    success_keys: tuple[str, ...] = ("feature",)

    @abstractmethod
    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        """`days` has the feature's row for each day of the window."""

    def _validate(self, metrics: dict[str, Any], **_: Any) -> dict[str, Any]:
        table = metrics["table.profile"]
        found = [
            f.model_dump(mode="json") for f in self.failures(table[table.column == self.feature])
        ]
        return {"success": not found, "result": {"observed_value": found}}


class ExpectUsualVolume(ProfileExpectation):
    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        return traffic.volume(days)


class ExpectPlausibleBookings(ProfileExpectation):
    last_labelled_day: date

    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        return traffic.bookings(days[days.day <= self.last_labelled_day], self.feature)


class ExpectColumnToBeLogged(ProfileExpectation):
    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        return columns.logged(days[days.rows > 0], self.feature)


class ExpectUsualShareOfValues(ProfileExpectation):
    last_training_day: date

    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        return columns.present(days[days.rows > 0], self.feature, self.last_training_day)


class ExpectValuesInUsualRange(ProfileExpectation):
    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        return columns.usual_range(days, self.feature)


class ExpectValuesInStatedRange(ProfileExpectation):
    low: float
    high: float

    def failures(self, days: pd.DataFrame) -> Iterator[Failure]:
        return columns.stated_range(days[days.rows > 0], self.feature, self.low, self.high)
