"""The button that leads from a task to the run's report, which the plugin serves."""

from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.sdk import BaseOperator, BaseOperatorLink
from airflow.sdk.types import TaskInstanceKey

PREFIX = "/rankloop"


def page_path() -> str:
    """Where a browser finds the status page, also if Airflow is served below a path."""
    return f"{urlsplit(conf.get('api', 'base_url', fallback='')).path.rstrip('/')}{PREFIX}/"


class ReportLink(BaseOperatorLink):
    """Airflow asks for it on the worker once the task has ended, also if it has failed."""

    name = "Report"

    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        report = getattr(operator, "report", None)
        return page_path() + report if report else ""
