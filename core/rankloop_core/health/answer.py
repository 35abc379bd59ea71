"""The answer to "is all well?", as people and programs get it."""

from datetime import datetime
from textwrap import indent
from typing import Literal

from pydantic import Field, computed_field, field_validator

from rankloop_core.records import Value
from rankloop_core.records.failures import Repair
from rankloop_core.wording import counted, moment

Check = Literal["store", "runs", "hosts", "model_age", "promotion", "prices"]
"""What an alarm is about. The watch DAG has a task of each name."""


class Alarm(Value):
    check: Check
    cause: str
    next_step: str
    severity: Literal["critical", "warning"] = "critical"
    """Only a critical one fails the watch."""
    repairs: tuple[Repair, ...] = ()
    report_key: str | None = None
    link: str | None = Field(None, exclude=True)
    """To the place in Airflow where the next step is taken."""

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}"


class Health(Value):
    at: datetime
    alarms: tuple[Alarm, ...]

    @field_validator("alarms")
    @classmethod
    def _faults_first(cls, alarms: tuple[Alarm, ...]) -> tuple[Alarm, ...]:
        return tuple(sorted(alarms, key=lambda alarm: alarm.severity == "warning"))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["critical", "warning", "ok"]:
        return self.alarms[0].severity if self.alarms else "ok"

    @property
    def headline(self) -> str:
        if not self.alarms:
            return "All is well"
        if self.state == "warning":
            return f"Working, with {counted(len(self.alarms), 'warning')}"
        faults = sum(alarm.severity == "critical" for alarm in self.alarms)
        return f"Not well: {counted(faults, 'fault')}"

    def __str__(self) -> str:
        lines = [f"{self.headline}, as of {moment(self.at)}."]
        for alarm in self.alarms:
            label = "Fault" if alarm.severity == "critical" else "Warning"
            lines += [f"  {label}: {alarm.cause}", indent(alarm.next_step, " " * 6)]
        return "\n".join(lines)
