"""The `check` stage on a store that has no profile yet, so that every row is read."""

import sys
from datetime import date

import rankloop

# The stage would import these on the clock.
import rankloop_validation.checks.inputs.series
import rankloop_validation.checks.rows.window
import rankloop_validation.checks.suite.data_docs
import rankloop_validation.checks.suite.section
import rankloop_validation.checks.suite.validation  # noqa: F401
from benchmarks.pipeline.stopwatch import printing_its_time
from rankloop_tasks.frozen_run import frozen_run
from rankloop_tasks.stages.check import check

if __name__ == "__main__":
    project = rankloop.open("rankloop.toml")
    store, config = project.store, project.config
    run = frozen_run(store, config, date.fromisoformat(sys.argv[1]))
    with printing_its_time():
        checked = check(store, run)
    if not checked.passed:
        raise SystemExit(str(checked))
