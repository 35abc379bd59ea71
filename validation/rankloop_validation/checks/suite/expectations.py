"""The rules as Great Expectations expectations. Their batch holds the run's profile series."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider

from rankloop_validation.checks.findings import Failure
from rankloop_validation.checks.rules import (
    bookings,
    columns,
    label_leakage,
    serving_skew,
    signal_skew,
    traffic,
)
from rankloop_validation.checks.series.profile_series import ProfileSeries


def escaped(text: str) -> str:
    """Data Docs write text into their page as it is, except that a heading's "$" is doubled."""
    return html.escape(text).replace("$", "&#36;")


class ProfileSeriesMetric(TableMetricProvider):  # type: ignore[misc]
    metric_name = "table.profile_series"

    @metric_value(engine=PandasExecutionEngine)  # type: ignore[untyped-decorator]
    def _pandas(cls, execution_engine: Any, metric_domain_kwargs: Any, **_: Any) -> Any:  # noqa: N805
        return execution_engine.get_domain_records(metric_domain_kwargs)["series"].item()


class SeriesExpectation(BatchExpectation, ABC):  # type: ignore[misc]
    metric_dependencies = ("table.profile_series",)

    @abstractmethod
    def findings(self, series: ProfileSeries) -> Iterable[Failure | str]:
        """Failures, and notes that fail nothing."""

    def _validate(self, metrics: dict[str, Any], **_: Any) -> dict[str, Any]:
        found = list(self.findings(metrics["table.profile_series"]))
        failures = [one for one in found if isinstance(one, Failure)]
        notes = [one for one in found if isinstance(one, str)]
        details = {
            "failures": [one.model_dump(mode="json") for one in failures],
            "plots": [one.plot and one.plot.model_dump(mode="json") for one in failures],
            "notes": notes,
        }
        observed = " ".join([*(one.message for one in failures), *notes]) or "As expected."
        result = {"observed_value": escaped(observed), "details": details}
        return {"success": not failures, "result": result}


class ExpectColumnsToBeLogged(SeriesExpectation):
    description: str = "Every configured column is in the logs."

    def findings(self, series: ProfileSeries) -> Iterable[Failure]:
        return columns.schema(series)


class ExpectUsualTraffic(SeriesExpectation):
    description: str = "No day, part of a day or market lacks its usual searches."

    def findings(self, series: ProfileSeries) -> Iterable[Failure]:
        return traffic.traffic(series)


class ExpectUsualBookings(SeriesExpectation):
    description: str = "Bookings are neither lost nor doubled."

    def findings(self, series: ProfileSeries) -> Iterable[Failure]:
        return bookings.bookings(series)


class ExpectNoLabelLeakage(SeriesExpectation):
    description: str = "No label leakage: no feature singles out the booked listing."

    def findings(self, series: ProfileSeries) -> Iterable[Failure]:
        return label_leakage.label_leakage(series)


class ExpectNoTrainingServingSkew(SeriesExpectation):
    description: str = "No training-serving skew: the logged values reproduce the served scores."

    def findings(self, series: ProfileSeries) -> Iterable[Failure]:
        return serving_skew.serving_skew(series)


class ExpectSignalsAsServed(SeriesExpectation):
    description: str = "Hosts served the rates and affinities that are worked out from the logs."

    def findings(self, series: ProfileSeries) -> Iterable[Failure]:
        return signal_skew.signal_skew(series)


class ExpectFeatureNotToDrift(SeriesExpectation):
    column: str
    """Its name, `escaped`."""
    description: str = "Its values are there, smooth and as usual, on the site and in each market."

    success_keys: tuple[str, ...] = ("column",)

    def findings(self, series: ProfileSeries) -> Iterable[Failure | str]:
        return columns.feature_findings(series, html.unescape(self.column))
