"""A site in the middle of an experiment, and its guests."""

import shutil

import numpy as np

from rankloop_tasks.run import run_day
from rankloop_validation.experiments.result import Guests
from tests.support.events import booking, cancellation, events_layout, search, write_events
from tests.support.site import march


def run_on_trial(site, day):
    """Runs the day as `experiment.after_gate` would, though the logs are impressions."""
    trial = site.config.experiment.model_copy(update={"after_gate": True})
    return run_day(
        site.store, site.config.model_copy(update={"experiment": trial}), march(day), "test"
    )


def challenged(released_site):
    """Day 5's candidate has passed the gate and is the challenger. Events follow from day 6."""
    site = released_site
    site.log(5)
    run_on_trial(site, 5)
    events_layout(site).configure(logs={"path": "logs/*.jsonl"}, experiment={"after_gate": True})
    shutil.rmtree(site.folder / "store/extracted/catalog")
    (site.folder / "store/extracted/catalog.json").unlink()
    return site


def log_guests(site, arms, day=6):
    """`arms` gives each arm's guests, how many of them book, at what price, and how many cancel."""
    lines, experiment = [], site.pointer.experiment.id
    for arm, (guests, bookings, price, cancellations) in arms.items():
        names = [f"{arm}{day}-{at}" for at in range(guests)]
        lines += [search(name, day, guest=name, experiment=experiment, arm=arm) for name in names]
        lines += [
            booking(f"b{name}", day, "a", guest=name, price=price) for name in names[:bookings]
        ]
        lines += [cancellation(f"x{name}", day + 1, f"b{name}") for name in names[:cancellations]]
    write_events(site, lines, f"{day}.jsonl")


def guests_of(days=2, **columns):
    """What is not given is 0 for every guest."""
    size = len(next(iter(columns.values())))
    counts = ("bookings", "cancelled", "priced", "prices", "votes", "clicks", "click_votes")
    return Guests(
        challenger=columns.get("challenger", np.zeros(size, bool)),
        searches_by_day=(size // days,) * days if size else (),
        **{name: columns.get(name, np.zeros(size)) * 1.0 for name in counts},
    )


def voters(clicks, bookings, days):
    """Guests who each click or book once: so many for the challenger, and so many against."""
    sizes = (*clicks, *bookings)
    click_votes, votes = np.repeat([1, -1, 0, 0], sizes), np.repeat([0, 0, 1, -1], sizes)
    return guests_of(
        days, click_votes=click_votes, clicks=abs(click_votes), votes=votes, bookings=abs(votes)
    )
