"""`rankloop explain`: choose the model, its counterpart and the holdout, and write the page."""

from datetime import date
from pathlib import Path

from rankloop_core.disk import writing_to
from rankloop_core.errors import RefusedError
from rankloop_core.records import Value, read_record
from rankloop_core.records.models import ModelManifest, read_model
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.pointer_log import rollback_targets
from rankloop_core.records.runs import Run, current_run
from rankloop_core.store import Store, layout
from rankloop_core.wording import span
from rankloop_tasks.scoring import rankers_of
from rankloop_validation.explain.explanation import Change, Explanation
from rankloop_validation.explain.findings import findings
from rankloop_validation.reports.explanation import page


class FeatureSummary(Value):
    name: str
    separation: float
    influence: float | None
    ignored: bool
    of_search: bool
    top: str
    bottom: str


class Explained(Value):
    model: str
    day: date
    searches: int
    features: tuple[FeatureSummary, ...]
    ignored: tuple[str, ...]
    against: str | None
    change: Change | None
    page: Path

    def __str__(self) -> str:
        width = max(len("feature"), *(len(feature.name) for feature in self.features))
        lines = [f"{'feature':{width}}  influence  separation"]
        for feature in self.features:
            influence = "one value" if feature.influence is None else f"{feature.influence:.2f}"
            lines.append(f"{feature.name:{width}}  {influence:>9}  {feature.separation:10.2f}")
        ignored = ", ".join(self.ignored) or "no feature"
        return "\n".join([*lines, f"{self.model} seems to ignore {ignored}. See {self.page}"])


def explain_model(
    store: Store, version: str | None, day: date | None, city: str | None, out: Path | None
) -> Explained:
    """By default the live model, on the holdout of the run that trained it."""
    pointer = read_pointer(store)
    version = version or pointer.live_version
    if version is None:
        raise RefusedError('No model is live yet. Run "rankloop run", or name one with --model.')
    manifest, file = read_model(store, version)
    run = _run_for(store, manifest, day)
    against, title = _counterpart(store, pointer, version)
    theirs = read_model(store, against)[1] if against else None
    found = findings(store, run, rankers_of(store, run), file, theirs, title, city)

    out = out or Path(f"explain-{version}.html")
    days = span(partition.day for partition in run.partitions_on(run.window.holdout))
    about = f"On searches of {days}, the holdout of the run of {run.day}."
    with writing_to(out):
        out.write_text(page(version, about, found), encoding="utf-8")
    return Explained(
        model=version,
        day=run.day,
        searches=found.searches,
        features=_summaries(found.explanation),
        ignored=tuple(found.explanation.ignored),
        against=against,
        change=found.against.change if found.against else None,
        page=out.absolute(),
    )


def _run_for(store: Store, manifest: ModelManifest, day: date | None) -> Run:
    own = layout.RUN(day=manifest.day, run=manifest.run)
    run = current_run(store, day) if day else read_record(store, own, Run)
    if run is None:
        raise RefusedError(f'There is no run for {day or manifest.day}. Run "extract" for it.')
    for partition in run.partitions_on(run.window.holdout):
        stored = store.entries(layout.PARTITION.folder(day=partition.day))
        if partition.key not in {entry.key for entry in stored}:
            raise RefusedError(
                f"The holdout of the run of {run.day} has been pruned. Name a later run with --day."
            )
    return run


def _counterpart(store: Store, pointer: Pointer, version: str) -> tuple[str | None, str]:
    """The live model; or for the live model itself, the one that a rollback would bring back."""
    if version != pointer.live_version:
        return pointer.live_version, "the live model"
    earlier = (release.version for release in rollback_targets(store, pointer))
    kept = (v for v in earlier if store.read(layout.MODEL_MANIFEST(version=v)))
    return next(kept, None), "the model before it"


def _summaries(explanation: Explanation) -> tuple[FeatureSummary, ...]:
    return tuple(
        FeatureSummary(
            name=feature.name,
            separation=feature.topbot.separation,
            influence=feature.influence,
            ignored=feature.ignored,
            of_search=feature.of_search,
            top=feature.topbot.top.typical,
            bottom=feature.topbot.bottom.typical,
        )
        for feature in explanation.features.values()
    )
