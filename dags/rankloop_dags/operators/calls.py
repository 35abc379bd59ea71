"""A task that calls the `rankloop` command: its arguments, and what its result means.

Only data decides how the task ends: the exit status, and the JSON object that the command frames
with a token of ours. Whatever else is printed is for people.
"""

import secrets
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from airflow.sdk import BaseOperator, Context

from rankloop_core import frames
from rankloop_core.errors import RankloopError, RefusedError, UsageError
from rankloop_core.records.failures import Repair
from rankloop_dags.conventions import Loop
from rankloop_dags.credentials import masked
from rankloop_dags.failures import wrapped
from rankloop_dags.links import form_url

Options = Mapping[str, object]
Batch = Mapping[str, str]

_LAST_LINES = 10


@dataclass(frozen=True)
class Call:
    """A command, with options that are worked out from the DAG run when its task starts."""

    loop: Loop
    words: tuple[str, ...]
    options: Callable[[Context], Options]

    def __repr__(self) -> str:
        """Airflow stores this text. A function's address in it would make each parse a version."""
        return f"rankloop {' '.join(self.words)}"

    def arguments(self, context: Context, batch: Batch | None) -> list[str]:
        """Each option is one item, so no text is split, expanded or taken for another option."""
        options = {**self.options(context), "batch": batch and batch["id"]}
        options |= {"config": self.loop.file, "json": True}
        return [
            *self.words,
            *(
                f"--{name}" if value is True else f"--{name}={value}"
                for name, value in options.items()
                if value is not None and value is not False
            ),
        ]


class CallOperator(BaseOperator):
    """A subclass says how the command is run."""

    template_fields: Sequence[str] = ()  # users' text reaches the command as it was typed

    def __init__(
        self, *, call: Call, batch: Batch | None = None, shares_outcome: bool = False, **kwargs: Any
    ) -> None:
        """With `shares_outcome`, the result in words is the XCom "outcome", which a form shows."""
        super().__init__(**kwargs)
        self.call = call
        self.batch = batch
        self.shares_outcome = shares_outcome
        self.report: str | None = None
        """The path, below the status page, of the report that the command named."""

    def run_command(self, arguments: list[str], context: Context) -> tuple[int, Sequence[str]]:
        """The exit status, and the lines that were printed."""
        raise NotImplementedError

    def execute(self, context: Context) -> Any:
        """The command's result, as the task's value. A failure is raised with its code."""
        # Airflow passes a worker's Ctrl-C on to the task, which would end with no clean-up.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        token, command = secrets.token_hex(8), self.call.words[0]
        arguments = [*self.call.arguments(context, self.batch), frames.OPTION + token]
        status, lines = self.run_command(arguments, context)
        result = frames.unframed("\n".join(lines), token) or {}
        if key := result.get("report_key"):
            self.report = f"{self.call.loop.config.name}/{key}"
        if "error" not in result:
            if status == 0 and result:
                outcome = self._shared(result.pop("message", ""), context)
                for line in wrapped(outcome):
                    self.log.info("%s", line)
                # Airflow maps a task over a whole return value only.
                return result["batches"] if command == "plan" else result
            result = _without_a_result(command, status, lines)
        cause = result["error"]
        if command in ("plan", "work"):
            cause += (
                f'\nIn this run, the task to clear is "{self.task_id}", with the tasks after it.'
            )
        if repairs := [Repair.model_validate(each) for each in result.get("repairs", ())]:
            name = self.call.loop.config.name
            links = (f"\n  {repair}: {form_url(name, repair)}" for repair in repairs)
            cause += f"\nThese forms are filled in:{''.join(links)}"
        kind = {2: UsageError, 3: RefusedError}.get(status, RankloopError)
        raise kind(self._shared(cause, context), code=result["code"], **result["fields"])

    def _shared(self, outcome: str, context: Context) -> str:
        outcome = masked(outcome)
        if self.shares_outcome:
            context["ti"].xcom_push("outcome", outcome)
        return outcome


def _without_a_result(command: str, status: int, lines: Sequence[str]) -> dict[str, Any]:
    """The failure of a command that could not report one itself."""
    if status < 0 or status > 128:  # Python negates a signal's number; a container adds 128
        number = abs(status) % 128
        cause = (
            f'"rankloop {command}" was killed by signal {number}. If nobody stopped it, '
            "it probably ran out of memory. Give it more, then clear this task."
        )
        return RankloopError(cause, code="killed", signal=number).to_json()
    advice = (
        f'"rankloop {command}" ended with status {status} and no result. Fix what the lines '
        "above name, and check airflow.command. Then clear this task."
    )
    cause = "\n".join([*lines[-_LAST_LINES:], advice])
    return RankloopError(cause, code="no_result", status=status).to_json()
