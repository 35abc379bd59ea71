"""What MLflow is told of a run. All of it is read from the store, so any task can tell it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rankloop_core.naming import name_of
from rankloop_core.records.runs import Run
from rankloop_core.records.verdict import Verdict, verdict_of
from rankloop_core.store import Entry, Store, layout

_LONGEST_KEY, _LONGEST_VALUE = 250, 6000


@dataclass(frozen=True)
class Facts:
    run: Run
    verdict: Verdict | None
    """None if the checks failed."""
    trained: dict[str, Any]
    pages: tuple[Entry, ...]
    """The report, and the Data Docs that it links to."""

    @classmethod
    def of(cls, store: Store, run: Run) -> "Facts | None":
        """None until the run has come to a verdict, or to a report on why it has not."""
        verdict = verdict_of(store, run.day, run.id)
        pages = store.entries(layout.REPORT.folder(day=run.day, run=run.id))
        if not verdict and not any("/checks-" in page.key for page in pages):
            return None
        trained = store.read(run.key("train"))
        return cls(run, verdict, json.loads(trained.data) if trained else {}, tuple(pages))

    @property
    def digest(self) -> str:
        return name_of(self.verdict, self.pages)

    @property
    def ended(self) -> datetime:
        return self.verdict.judged_at if self.verdict else max(p.modified for p in self.pages)

    @property
    def settings(self) -> dict[str, str]:
        leaves = _leaves(self.run.recipe.model_dump(mode="json"))
        texts = ((key, v if isinstance(v, str) else json.dumps(v)) for key, v in leaves)
        return {key: text[:_LONGEST_VALUE] for key, text in texts}

    @property
    def metrics(self) -> dict[str, float]:
        """Every number of `train`'s result and of the verdict, under its name there."""
        parts = self.run.partitions_on(self.run.window.days)
        rows, searches = sum(part.rows for part in parts), sum(part.searches for part in parts)
        found = {
            "data": {"rows": rows, "searches": searches},
            "train": self.trained,
            "gate": self.verdict.model_dump(mode="json") if self.verdict else {},
        }
        return {
            key: value
            for key, value in _leaves(found)
            if type(value) in (int, float) and not key.endswith(".format")
        }

    @property
    def tags(self) -> dict[str, str]:
        tags = {"rankloop.day": str(self.run.day), "rankloop.verdict": "checks failed"}
        if verdict := self.verdict:
            tags |= {
                "rankloop.verdict": verdict.verdict,
                "rankloop.candidate": verdict.candidate or "",
                "mlflow.note.content": " ".join(verdict.reasons)[:_LONGEST_VALUE],
            }
        return tags


def _leaves(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Under dotted names, with only the characters that MLflow allows.

    >>> dict(_leaves({"formula": {"price ($)": -1}, "null": ["-"]}))
    {'formula.price____': -1, 'null': ['-']}
    """
    for name, value in values.items():
        key = prefix + re.sub(r"[^\w-]", "_", name)
        if isinstance(value, dict):
            yield from _leaves(value, f"{key}.")
        else:
            yield key[:_LONGEST_KEY], value
