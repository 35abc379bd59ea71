"""The process that makes MLflow agree with the store. It keeps no state, so it is idempotent."""

import sys
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from mlflow import MlflowClient, entities
from mlflow.exceptions import MlflowException

from rankloop_core.errors import cause_of
from rankloop_core.records import read_record
from rankloop_core.records.models import ModelManifest
from rankloop_core.records.pointer import Pointer, read_pointer
from rankloop_core.records.runs import Run, current_run, runs_latest_first
from rankloop_core.store import Store, layout, open_store
from rankloop_tasks.tracking.facts import Facts
from rankloop_tasks.tracking.launch import BLANK_PAGE, Blanked, Job

_RUNS_CAUGHT_UP = 14


@dataclass(frozen=True)
class Mirror:
    client: MlflowClient
    store: Store
    experiment: str
    """Its id."""
    model: str

    def follow_pointer(self) -> None:
        """Again if it has moved meanwhile, so a slow task cannot put back an older alias."""
        followed = None
        while (wanted := _aliases(read_pointer(self.store))) != followed:
            standing = self.client.get_registered_model(self.model).aliases
            for alias, version in wanted.items():
                number = version and self._registered(version)
                if number and str(standing.get(alias)) != number:
                    self.client.set_registered_model_alias(self.model, alias, number)
                elif not number and alias in standing:
                    self.client.delete_registered_model_alias(self.model, alias)
            followed = wanted

    def copy(self, run: Run | None) -> str | None:
        """The id of MLflow's run, or None if there is nothing to tell of this one yet."""
        if not run or not (facts := Facts.of(self.store, run)):
            return None
        theirs = self._run_for(run)
        id_ = str(theirs.info.run_id)
        if theirs.data.tags.get("rankloop.copied") == facts.digest:
            return id_
        at = int(facts.ended.timestamp() * 1000)  # the same metric at the same time is a repeat
        self.client.log_batch(
            id_,
            [entities.Metric(key, value, at, 0) for key, value in facts.metrics.items()],
            [entities.Param(*setting) for setting in facts.settings.items()],
            [entities.RunTag(*tag) for tag in facts.tags.items()],
            synchronous=True,
        )
        if facts.verdict:
            self.client.log_dict(id_, facts.verdict.model_dump(mode="json"), "verdict.json")
        for page in facts.pages:
            if stored := self.store.read(page.key):
                name = f"report/{PurePosixPath(page.key).name}"
                self.client.log_text(id_, stored.data.decode(), name)
        self.client.set_terminated(id_, "FINISHED" if facts.verdict else "FAILED")
        self.client.set_tag(id_, "rankloop.copied", facts.digest, synchronous=True)
        return id_

    def blank(self, blanked: Blanked) -> None:
        """Overwritten, since a client cannot delete an artifact."""
        tagged = f"tags.rankloop.run = '{blanked.run}'"
        for run in self.client.search_runs([self.experiment], tagged, entities.ViewType.ALL):
            for page in self.client.list_artifacts(run.info.run_id, "report"):
                if page.path.startswith(f"report/{blanked.pages}"):
                    self.client.log_text(run.info.run_id, BLANK_PAGE, page.path)

    def _run_for(self, run: Run) -> entities.Run:
        """Of two tasks that each create it, the later takes its own away again."""

        def oldest() -> entities.Run | None:
            found = self.client.search_runs([self.experiment], f"tags.rankloop.run = '{run.id}'")
            return min(found, key=lambda r: (r.info.start_time, r.info.run_id), default=None)

        if found := oldest():
            return found
        tags = {"rankloop.run": run.id}
        created = self.client.create_run(self.experiment, tags=tags, run_name=str(run.day))
        found = oldest() or created
        if found.info.run_id != created.info.run_id:
            self.client.delete_run(created.info.run_id)
        return found

    def _registered(self, version: str) -> str | None:
        """MLflow's number for this model. None for the formula and the engine, which are none."""
        manifest = read_record(self.store, layout.MODEL_MANIFEST(version=version), ModelManifest)
        if manifest is None:
            return None
        tagged = f"name = '{self.model}' AND tags.rankloop.version = '{version}'"
        if found := self.client.search_model_versions(tagged):
            return str(min(int(each.version) for each in found))
        run = read_record(self.store, layout.RUN(day=manifest.day, run=manifest.run), Run)
        assert run
        run_id = self.copy(run) or self._run_for(run).info.run_id
        file = {"file": self.store.address(layout.MODEL(version=version))}
        self.client.log_dict(run_id, file | manifest.model_dump(mode="json"), "model/manifest.json")
        created = self.client.create_model_version(
            self.model, f"runs:/{run_id}/model", run_id, tags={"rankloop.version": version}
        )
        return str(created.version)


def mirror(job: Job) -> None:
    """The aliases first, then the newest runs, in case the time runs out."""
    client, store = MlflowClient(), open_store(job.store)
    found = client.get_experiment_by_name(job.experiment)
    experiment = found.experiment_id if found else client.create_experiment(job.experiment)
    try:
        client.get_registered_model(job.model)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        client.create_registered_model(job.model)
    copier = Mirror(client, store, experiment, job.model)
    for blanked in job.blanked:
        copier.blank(blanked)
    if job.blanked:
        return
    copier.follow_pointer()
    if job.day:
        copier.copy(current_run(store, job.day))
    for run in islice(runs_latest_first(store), _RUNS_CAUGHT_UP):
        if run.day != job.day:
            copier.copy(run)


def _aliases(pointer: Pointer) -> dict[str, str | None]:
    challenger = pointer.experiment.challenger.version if pointer.experiment else None
    return {"live": pointer.live_version, "challenger": challenger}


if __name__ == "__main__":
    try:
        mirror(Job.model_validate_json(sys.argv[1]))
    except Exception as failure:
        sys.exit(cause_of(failure))
