"""Where the plugin's pages are, and the button that leads from a task to the run's report."""

from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from airflow.sdk import BaseOperator, BaseOperatorLink, conf

from rankloop_core.records.failures import Repair

PREFIX = "/rankloop"


def airflow_path() -> str:
    """Empty, unless Airflow is served below a path."""
    return urlsplit(_base_url()).path.rstrip("/")


def page_path() -> str:
    """Where a browser finds the status page."""
    return f"{airflow_path()}{PREFIX}/"


def form_url(name: str, repair: Repair) -> str:
    """In full, for a log or a notifier: the form of the config with this name, filled in."""
    path = f"{page_path()}{name}/forms/{repair.command}?{urlencode(repair.options)}"
    return urljoin(_base_url(), path)


def _base_url() -> str:
    """With the default that Airflow gives its own links to logs."""
    return str(conf.get("api", "base_url", fallback=None) or "http://localhost:8080/")


class ReportLink(BaseOperatorLink):
    """Airflow asks for it on the worker once the task has ended, also if it has failed."""

    name = "Report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        report = getattr(operator, "report", None)
        return page_path() + report if report else ""
