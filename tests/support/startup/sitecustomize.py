"""On the PYTHONPATH of Airflow's processes in tests, which spend much of their start collecting."""

import atexit
import gc
import os

gc.set_threshold(100_000)
atexit.register(gc.freeze)  # the last collection would walk every object, to free nothing of use

# `rankloop airflow` drops Airflow's own variables, and knows one user.
if users := os.getenv("RANKLOOP_TEST_USERS"):
    os.environ["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] = users
    os.environ["AIRFLOW__CORE__AUTH_MANAGER"] = "own_dags.OwnDagsAuthManager"
