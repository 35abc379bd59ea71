"""The entry point through which Airflow finds the status page."""

from airflow.plugins_manager import AirflowPlugin


class RankloopPlugin(AirflowPlugin):
    name = "rankloop"
