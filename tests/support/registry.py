"""Candidates that need no training, for the tests of the registry."""

import hashlib
from datetime import UTC, datetime

from rankloop_core.config.operations import RolloutPolicy
from rankloop_core.records import write_record
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.pointer_log import read_moves
from rankloop_core.records.readings import Readings
from rankloop_core.records.runs import Run
from rankloop_core.store import layout
from rankloop_deploy.outcome import what_became_of, what_to_do
from rankloop_deploy.registry import (
    override,
    roll_out,
)
from tests.support.site import march
from tests.support.verdicts import verdict


class Candidate:
    """A stored model of a day's run. The registry never looks inside the file."""

    def __init__(self, store, day):
        self.store, self.version = store, f"{day:02}"
        self.run = Run.model_construct(id="r", day=march(day))
        self.sha256 = hashlib.sha256(self.version.encode()).hexdigest()
        store.create(layout.MODEL(version=self.version), self.version.encode())
        facts = {"day": march(day), "run": "r", "sha256": self.sha256}
        manifest = ModelManifest(
            version=self.version, last_training_day=march(0), datasets=(), **facts
        )
        write_record(store, layout.MODEL_MANIFEST(version=self.version), manifest)

    def judge(self, outcome="promote", **found):
        facts = {"sha256": self.sha256, "against": live(self.store), "evidence": None}
        judged = verdict(self.run.day.day, outcome, judged_at=datetime.now(UTC), **facts | found)
        self.verdict = write_record(self.store, judged.key, judged)
        return self

    def push(self, **policy):
        offered = self.run, self.version
        step = roll_out(self.store, Readings(), RolloutPolicy(**policy), "test", offered)[1]
        return step.reason if step.action == "wait" else None

    @property
    def outcome(self):
        pointer = read_pointer(self.store)
        return what_became_of(self.verdict, pointer, read_moves(self.store, pointer))

    @property
    def advice(self):
        return what_to_do(self.verdict, read_pointer(self.store)).command

    def override(self, **options):
        return override(self.store, self.run, self.version, "meant", "me", **options)


def release(store, *days):
    for day in days:
        assert Candidate(store, day).judge().push() is None


def log_of(store):
    return list(read_moves(store, read_pointer(store)))[::-1]


def live(store):
    return read_pointer(store).live_version


def reference(store):
    return read_pointer(store).reference.version
