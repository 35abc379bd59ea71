"""On the PYTHONPATH of Airflow's processes in tests, to save them collecting and waiting."""

import atexit
import gc
import os
import sys
import time

gc.set_threshold(100_000)
atexit.register(gc.freeze)  # the last collection would walk every object, to free nothing of use

# `rankloop airflow` drops Airflow's own variables, so a test passes them under this prefix.
for name in [name for name in os.environ if name.startswith("RANKLOOP_TEST_AIRFLOW__")]:
    os.environ[name.removeprefix("RANKLOOP_TEST_")] = os.environ[name]


def _sleep(seconds, sleep=time.sleep):
    """`dags test` waits a second for each task that a skip or a failure is handed on to."""
    in_its_loop = sys._getframe(1).f_globals["__name__"] == "airflow.sdk.definitions.dag"
    sleep(seconds / 20 if in_its_loop else seconds)


if sys.argv[1:3] == ["dags", "test"]:
    time.sleep = _sleep
