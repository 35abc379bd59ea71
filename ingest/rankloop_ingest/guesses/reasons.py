"""What `init` tells the user of its choices: the config's comments, and warnings."""

from collections.abc import Mapping, Sequence

from rankloop_core.config.columns import EVENT_ROLES
from rankloop_ingest.guesses.features import Chosen
from rankloop_ingest.guesses.roles import ROLES
from rankloop_ingest.guesses.traffic import Fit, Traffic

_FAULTS_SHOWN = 5


def warnings_about(roles: Mapping[str, str], traffic: Traffic, faults: Sequence[str]) -> list[str]:
    """What will stop or weaken a run. `faults` are those that a trial of the checks found."""
    warnings = [f"A run will stop at this: {fault}" for fault in faults[:_FAULTS_SHOWN]]
    if traffic.days < 2:
        warnings.append(
            f"The logs have one day, so a run of {traffic.last} would train nothing: it needs one "
            "day to train on and a later one to judge on. Once there are some weeks of logs, raise "
            "window.holdout_days and lower gate.margin."
        )
    if traffic.ends_early:
        warnings.append(
            f"The logs stop early on the day after {traffic.last}, so that is left out."
        )
    if "position" not in roles:
        warnings.append(
            "No column is the position, so the gate will favour the logged order. If there is one, "
            "give --position."
        )
    elif "randomised" not in roles and roles["search"] != EVENT_ROLES["search"]:
        warnings.append(
            "No column marks searches shown in random order, so the gate will hold more often. If "
            "there is one, give --randomised."
        )
    return warnings


def doubts_about_commas(chosen: Chosen) -> list[str]:
    """Nothing in a file tells a column of decimals from one of lists of at most two ids."""
    names = [
        column.name
        for column in chosen.numeric
        if column.matching(",") and column.matching(r"^\d+(,[1-9]\d*)?$") == 1
        if not column.is_whole
    ]
    advice = 'are read as decimals. If they separate ids, as in "3,17", give --decimal-mark "."'
    return [f"The commas in {', '.join(names)} {advice}."] if names else []


def comments_on(chosen: Chosen, traffic: Traffic, warnings: Sequence[str]) -> dict[str, list[str]]:
    """By the dotted key that each stands above."""
    left_out = [f"- {name}: {why}" for name, why in chosen.left_out.items()]
    goal, reached = traffic.goal, "booked" if traffic.goal == "booking" else "clicked"
    holdout = traffic.bookings_a_day * traffic.fit.window.holdout_days
    return {
        "": [
            'Written by "rankloop init". After a change, "rankloop doctor" checks it. Relative '
            "paths start at this file.",
            *warnings,
        ],
        "store": ["A folder or s3://bucket/prefix, for all that rankloop writes."],
        "retention": [
            'With log_days, such as 180, "rankloop prune" deletes guests\' logs of that age from '
            "the store for good, even if it has the only copy. Without it they are kept for ever."
        ],
        "checks.suites": ["Great Expectations suites for each day's rows. Edit it, or name yours."],
        "logs.null": ["Besides an empty cell, these mean missing, in every column."],
        "logs.drop": ["These look like personal data, so they are never stored."],
        "logs.goal": ["No search in the sample was booked. Remove this once bookings are logged."],
        "logs.results": ["Each search is one row, and this lists its results."],
        "logs.clicks": ["Joined to the searches by search, or else by guest and time."],
        "logs.bookings": ["Joined to the searches by search, and by guest and time."],
        "logs.listings": ["Joined as of each search's time, never later."],
        **{
            f"logs.columns.{name}": [f"{role.meaning[0].upper()}{role.meaning[1:]}."]
            for name, role in ROLES.items()
        },
        "logs.columns.score": ["The score by which the page was ordered."],
        "features": [
            "Only these reach the model. Each must be known, with this value, when a search is "
            "ranked: take out any that was added or updated later.",
            "Hosts work out any rates and affinities themselves. The Java library cannot.",
            *(["Left out:", *left_out] if left_out else []),
        ],
        "features.static": ["Those of the above that describe the listing and rarely change."],
        "features.location": ["The model takes the offset from the centre, and the neighbourhood."],
        "window": [
            f"The logs run from {traffic.first} to {traffic.last}, with about "
            f"{traffic.searches_a_day:,.0f} searches a day, {traffic.bookings_a_day:,.0f} of them "
            f"{reached}."
        ],
        "window.train_days": ["Days before the first log are simply absent."],
        "window.holdout_days": [f"The gate's days, with about {holdout:,.0f} {reached} searches."],
        "window.label_wait_days": [
            f"The last {traffic.late_days} days have too few bookings, so these are still arriving."
            if traffic.late_days
            else f"The last days are not used yet. Make it as long as {goal}s take to be logged."
        ],
        "gate.margin": [
            f"The relative loss of NDCG that must be ruled out. {_about(traffic.fit, goal)}"
        ],
    }


def _about(fit: Fit, goal: str) -> str:
    if fit.supported_margin > fit.margin:
        return f"With so few {goal}s in the holdout, the gate will often hold even at this margin."
    if fit.supported_margin < fit.margin:
        return f"The holdout has enough {goal}s for this, the default."
    return f"With so many {goal}s in the holdout, the gate would hold more often at a smaller one."
