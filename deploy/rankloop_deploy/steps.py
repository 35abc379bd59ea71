"""A step is what the rollout or a person wants done, and `after` is the pointer that follows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rankloop_core.naming import name_of
from rankloop_core.records.pointer import Action, Challenger, Experiment, Move, Pointer, Release


@dataclass(frozen=True)
class Step:
    action: Action | Literal["wait"]
    reason: str
    release: Release | None = None
    """What a promotion or a rollback makes live."""
    experiment: Experiment | None = None
    """The one that it starts or resizes."""
    rolled_back: tuple[str, ...] = ()
    overrode: Literal["reject", "hold"] | None = None
    automatic: bool = False

    def takes(self, version: str) -> bool:
        """Whether it puts this model before guests, as the live one or as a new challenger."""
        return self.serves is not None and self.serves.version == version

    @property
    def serves(self) -> Release | Challenger | None:
        started = self.experiment if self.action == "start" else None
        return started.challenger if started else self.release


def after(pointer: Pointer, step: Step, move_id: str, by: str, now: datetime) -> Pointer:
    """Every move ends the running experiment, unless it names the one that goes on."""
    if step.action == "wait":
        return pointer
    live = step.release if step.action in ("promote", "rollback") else pointer.live
    move = Move(
        id=move_id,
        action=step.action,
        live=live,
        base=pointer.base,
        previous=pointer.live_version,
        experiment=step.experiment or pointer.experiment,
        rolled_back=step.rolled_back,
        overrode=step.overrode,
        automatic=step.automatic,
        by=by,
        at=now,
        reason=step.reason,
    )
    holdback = pointer.holdback if live else None
    if holdback and step.action == "rollback" and live != pointer.live:
        # The losses of the model that goes must not count against the one that comes back.
        holdback = holdback.model_copy(update={"id": name_of("holdback", holdback.id, move_id)})
    changed = {"live": live, "experiment": step.experiment, "holdback": holdback}
    return pointer.model_copy(update=changed).with_move(move)


def ending(experiment: Experiment, reason: str, promote: bool = False, won: bool = False) -> Step:
    """A challenger that has won on real guests becomes the reference model too."""
    release = experiment.release
    if promote and release:
        live = release.model_copy(update={"is_reference": release.is_reference or won})
        return Step("promote", reason, release=live)
    return Step("withdraw", reason, rolled_back=(release.version,) if release else ())


def new_experiment(
    pointer: Pointer,
    challenger: Challenger,
    release: Release | None,
    kind: Literal["ab", "interleave"],
    share: float,
    now: datetime,
) -> Experiment:
    """The record of a person's experiment against what is live now."""
    # Its place in the pointer log makes it unique, so each experiment splits the guests anew.
    name = name_of(challenger, pointer.live_version, pointer.moves)
    return Experiment(
        id=name,
        kind=kind,
        salt=name,
        share=share,
        challenger=challenger,
        release=release,
        against=pointer.live_version,
        base=pointer.base,
        automatic=False,
        started_at=now,
    )
