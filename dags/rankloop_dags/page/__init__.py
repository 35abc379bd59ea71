"""The status page inside the Airflow UI."""
