"""The entry point through which Airflow finds the status page and the daily timetable."""

from functools import cached_property
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from rankloop_dags.links import PREFIX, page_path
from rankloop_dags.timetable import WholeDays


class RankloopPlugin(AirflowPlugin):
    name = "rankloop"
    timetables = [WholeDays]  # noqa: RUF012  (as Airflow declares it)

    @cached_property
    def fastapi_apps(self) -> list[dict[str, Any]]:  # type: ignore[override]
        """Every task loads the plugins, but only the API server needs this slow import."""
        from rankloop_dags.page.app import app

        return [{"name": "rankloop", "app": app, "url_prefix": PREFIX}]

    @cached_property
    def fastapi_root_middlewares(self) -> list[dict[str, Any]]:  # type: ignore[override]
        from rankloop_dags.page.airflow_api import Entrance

        return [{"name": "rankloop", "middleware": Entrance}]

    @cached_property
    def external_views(self) -> list[dict[str, str]]:  # type: ignore[override]
        return [
            {
                "name": "rankloop",
                "href": page_path(),
                "url_route": "rankloop",
                "destination": "nav",
                "category": "browse",
            }
        ]
