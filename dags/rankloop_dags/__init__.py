"""The Airflow DAGs and the status page: wiring only."""
