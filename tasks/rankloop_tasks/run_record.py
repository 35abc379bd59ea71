"""Gathers what a run depends on into the record that the later stages read."""

from collections.abc import Mapping, Sequence
from datetime import date

from rankloop_core.config.recipe import Recipe
from rankloop_core.naming import name_of
from rankloop_core.runs import Partition, Run
from rankloop_core.store import Store


def run_record(
    store: Store,
    recipe: Recipe,
    day: date,
    partitions: Sequence[Partition],
    excluded: Sequence[date],
    sources: Mapping[str, str],
) -> Run:
    content = [(part.day, part.digest) for part in partitions]
    return Run(
        id=name_of(day, recipe, content, excluded),
        day=day,
        recipe=recipe,
        partitions=tuple(partitions),
        excluded=tuple(excluded),
        sources=dict(sources),
    )
