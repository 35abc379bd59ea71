"""Gives Airflow the DAGs of each config that RANKLOOP_CONFIG names."""

from rankloop_dags.loader import airflow_dags

globals().update(airflow_dags())
