"""The entry point through which Airflow finds the status page."""

from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

_PREFIX = "/rankloop"


class RankloopPlugin(AirflowPlugin):
    name = "rankloop"

    @cached_property
    def fastapi_apps(self) -> list[dict[str, Any]]:  # type: ignore[override]
        """Every task loads the plugins, but only the API server needs this slow import."""
        from rankloop_dags.page.app import app

        return [{"name": "rankloop", "app": app, "url_prefix": _PREFIX}]

    @cached_property
    def external_views(self) -> list[dict[str, str]]:  # type: ignore[override]
        root = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
        return [
            {
                "name": "rankloop",
                "href": f"{root}{_PREFIX}/",
                "url_route": "rankloop",
                "destination": "nav",
                "category": "browse",
            }
        ]
