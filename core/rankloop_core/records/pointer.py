"""The registry's one changing document: what hosts serve, and the last moves that led to it.

Older moves are in `pointer_log`. Only `rankloop_deploy` writes either. Hosts read the pointer with
classes that are generated from these: see `rankloop_deploy.schemas`.
"""

from datetime import date, datetime
from functools import reduce
from typing import Any, Final, Literal

from pydantic import ModelWrapValidatorHandler, model_validator
from pydantic.json_schema import SkipJsonSchema

from rankloop_core.records import Record, Value, read_record
from rankloop_core.store import Store, layout
from rankloop_core.wording import percent

FORMULA: Final = "formula"
"""The version under which the hand-written formula is served."""

ENGINE: Final = "engine"
"""The version of the order in which a caller of `/rank` sends its candidates."""

Base = Literal["engine", "formula"]
"""What hosts rank with while no model is live."""

Action = Literal["promote", "rollback", "resume", "start", "widen", "narrow", "withdraw"]


def ranker_name(version: str) -> str:
    """
    >>> ranker_name(ENGINE), ranker_name("ab12")
    ('the engine', 'model ab12')
    """
    return f"the {version}" if version in (ENGINE, FORMULA) else f"model {version}"


class Release(Value):
    """A model that passed the gate, and the way to its data, config and verdict."""

    version: str
    sha256: str
    day: date
    run: str
    verdict_key: str
    is_reference: bool = True
    """Whether it becomes the reference model. True for releases from before there was one."""


class Snapshot(Value):
    version: str
    sha256: str
    listings: int
    formula: str | None
    """A digest of its formula, if it has one."""


class Challenger(Value):
    version: str
    sha256: str | None
    """None for the engine, and for the formula, which is in the snapshot."""


class Experiment(Value):
    id: str
    kind: Literal["ab", "interleave"]
    salt: str
    share: float
    challenger: Challenger
    release: Release | None
    """What a promotion would make live. None if the gate has not judged this pair."""
    against: str | None
    automatic: bool
    """Started by a push, and so ended by its result and not by a person."""
    started_at: datetime
    base: SkipJsonSchema[Base] = FORMULA
    worst_loss: SkipJsonSchema[float] = 1
    """What the gate's verdict leaves possible, if all that the logs never showed is worthless."""

    @property
    def control(self) -> str:
        return self.against or self.base

    @property
    def arms(self) -> tuple[str, str]:
        """The challenger and the control, in words. The control may no longer be live."""
        return ranker_name(self.challenger.version), ranker_name(self.control)

    def __str__(self) -> str:
        how = "interleaved for" if self.kind == "interleave" else "served to"
        compared = f"{self.challenger.version} against {self.control}"
        return f"{compared}, {how} {percent(self.share)} of guests"


class Holdback(Value):
    """The guests who stay on the ranker that hosts use without a model: engine or formula."""

    id: str
    """It is also the salt by which hosts split the guests."""
    share: float


class Move(Value):
    id: str
    """Lets a writer recognise its own move after a lost reply or a rerun."""
    action: Action
    live: Release | None
    """After the move. None means that hosts rank with `base`."""
    base: Base = FORMULA
    previous: str | None
    experiment: Experiment | None = None
    """The one that this move starts, resizes or ends."""
    rolled_back: tuple[str, ...] = ()
    overrode: Literal["reject", "hold"] | None = None
    """The verdict that a person set aside to make this promotion."""
    automatic: bool = False
    """A rollback that the holdback called for. It neither begins nor ends a pause."""
    by: str
    at: datetime
    reason: str

    @property
    def label(self) -> str:
        return "override" if self.overrode else self.action

    @property
    def version(self) -> str:
        """The model that the move is about."""
        if self.experiment and self.action in ("start", "widen", "narrow", "withdraw"):
            return self.experiment.challenger.version
        return self.live.version if self.live else self.base

    @property
    def deed(self) -> str:
        """Who did what, and when."""
        done = _DEEDS[self.label].format(ranker_name(self.version), overrode=self.overrode)
        return f"On {self.at:%Y-%m-%d at %H:%M} UTC, {self.by} {done}"

    def __str__(self) -> str:
        return f"{self.deed}: {self.reason}{'' if self.reason.endswith(('.', '!', '?')) else '.'}"


_DEEDS = {
    "promote": "made {} live",
    "override": "overrode the gate's {overrode} and made {} live",
    "rollback": "rolled back to {}",
    "resume": "resumed promotion",
    "start": "started an experiment with {}",
    "widen": "widened the experiment with {}",
    "narrow": "narrowed the experiment with {}",
    "withdraw": "withdrew {} from its experiment",
}


class Archive(Value):
    """The first `moves` moves of the pointer log, and the key of the last piece of them."""

    moves: int = 0
    key: str = ""


class Pointer(Record):
    revision: int
    """Rises with every write, because an ETag repeats when the content does."""
    live: Release | None
    snapshot: Snapshot | None = None
    experiment: Experiment | None = None
    holdback: Holdback | None = None
    pruning: tuple[str, ...] = ()
    """Versions whose files are being deleted. None of them may become live."""

    # Hosts do not read the rest, so it is not in their schema.
    reference: SkipJsonSchema[Release | None] = None
    """The model that keeps small losses from adding up: the first, or the last to beat it."""
    rolled_back: SkipJsonSchema[tuple[str, ...]] = ()
    """Versions that were rolled back or withdrawn from an experiment, and not put back since."""
    moves: SkipJsonSchema[int] = 0
    """The length of the pointer log."""
    recent: SkipJsonSchema[tuple[Move, ...]] = ()
    """Its end, oldest first."""
    archive: SkipJsonSchema[Archive] = Archive()

    @model_validator(mode="wrap")
    @classmethod
    def _replay_history(cls, data: Any, handler: ModelWrapValidatorHandler["Pointer"]) -> "Pointer":
        """Version 0.1.0 kept the whole log in `history`, and nothing that follows from it."""
        if not (isinstance(data, dict) and "history" in data):
            return handler(data)
        old = handler({"recent" if name == "history" else name: data[name] for name in data})
        return reduce(Pointer.with_move, old.recent, old.model_copy(update={"recent": ()}))

    def with_move(self, move: Move) -> "Pointer":
        """With the move in the log, and all that follows from the log brought up to date.

        If the reference is rolled back, the model that comes back takes its place.
        """
        put_back = {move.version} & {*self.rolled_back} if move.action == "rollback" else set()
        arrives = move.live if move.action == "promote" or put_back else None
        reference = self.reference
        if not reference or reference.version in move.rolled_back:
            reference = move.live
        elif arrives and arrives.is_reference and (not put_back or arrives.day > reference.day):
            reference = arrives
        changed = {
            "reference": reference,
            "rolled_back": tuple(sorted({*self.rolled_back, *move.rolled_back} - put_back)),
            "moves": self.moves + 1,
            "recent": (*self.recent, move),
        }
        return self.model_copy(update=changed)

    @property
    def live_version(self) -> str | None:
        return self.live.version if self.live else None

    @property
    def paused(self) -> Move | None:
        """The rollback that holds promotion, until a resume follows it."""
        last = next((move for move in reversed(self.recent) if not move.automatic), None)
        return last if last and last.action == "rollback" else None

    @property
    def has_formula(self) -> bool:
        return self.snapshot is not None and self.snapshot.formula is not None

    @property
    def base(self) -> Base:
        return FORMULA if self.has_formula else ENGINE

    @property
    def baseline(self) -> str | None:
        """Names what hosts serve. A verdict counts only while this stays the same."""
        if self.live is None and self.snapshot and self.snapshot.formula:
            return f"{FORMULA}-{self.snapshot.formula}"
        return self.live_version

    def is_newer_than(self, day: date) -> bool:
        return self.live is not None and self.live.day > day


EMPTY_POINTER = Pointer(revision=0, live=None)


def read_pointer(store: Store) -> Pointer:
    """A store in which nothing was ever pushed or published has the empty one."""
    return read_record(store, layout.POINTER(), Pointer) or EMPTY_POINTER
