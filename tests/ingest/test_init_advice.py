"""What `init` advises follows from the traffic that it found."""

from pathlib import Path

import pytest

from rankloop_core.window import Window
from rankloop_ingest.guesses.traffic import Traffic
from rankloop_tasks.commands.init import Initialised
from tests.support.site import march


@pytest.mark.parametrize(
    ("last", "advice"),
    [
        (1, "wait for the logs of 2026-03-02, then: rankloop run --day 2026-03-02"),
        (2, "Read it through, then: rankloop run --day 2026-03-02"),
        (40, "Read it through, then: rankloop run --day 2026-04-09"),
    ],
)
def test_the_run_that_init_advises_has_a_day_to_train_on(last, advice):
    traffic = Traffic(march(1), march(last), searches_a_day=500, bookings_a_day=50, late_days=0)
    nothing = {"columns": {}, "numeric": (), "categorical": (), "left_out": {}, "warnings": ()}
    days = {"day": traffic.last, "first_run": traffic.first_run}
    assert str(Initialised(config=Path("rankloop.toml"), **days, **nothing)).endswith(advice)
    assert Window.ending(traffic.first_run, traffic.fit.window).train[-1] >= march(1)
