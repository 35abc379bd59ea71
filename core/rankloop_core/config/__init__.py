"""The config file: one TOML file for a laptop and for a cluster."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from rankloop_core.config.airflow import AirflowSettings
from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.config.operations import (
    ExperimentSettings,
    MlflowSettings,
    RetentionSettings,
    RolloutPolicy,
    RolloutSettings,
    SearchSettings,
    ServeSettings,
)
from rankloop_core.config.recipe import Recipe, WindowSettings
from rankloop_core.config.section import Location
from rankloop_core.config.tables import Logs
from rankloop_core.errors import UsageError
from rankloop_core.store import layout


class Config(Recipe):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)
    store: Location
    logs: Logs
    serve: ServeSettings = ServeSettings()
    search: SearchSettings = SearchSettings()
    rollout: RolloutSettings = RolloutSettings()
    experiment: ExperimentSettings = ExperimentSettings()
    retention: RetentionSettings = RetentionSettings()
    airflow: AirflowSettings = AirflowSettings()
    mlflow: MlflowSettings = MlflowSettings()

    @model_validator(mode="before")
    @classmethod
    def _events_lie_in_the_store(cls, values: Any) -> Any:
        match values:
            case {"store": str(store), "logs": {"format": "events", **rest} as logs} if (
                "path" not in rest
            ):
                path = f"{store.rstrip('/')}/{layout.EVENTS.folder()}".rstrip("/")
                return {**values, "logs": {**logs, "path": path}}
        return values

    @model_validator(mode="after")
    def _experiments_have_events(self) -> Self:
        if self.experiment.after_gate and not self.logs_tell_rankers:
            raise ValueError('experiment.after_gate needs logs.format = "events" or logs.hosts')
        return self

    @model_validator(mode="after")
    def _markers_lie_among_files(self) -> Self:
        path = self.logs.path
        if self.airflow.wait.marker and (not path.is_files or path.endswith(".metadata.json")):
            raise ValueError("airflow.wait.marker needs logs in a folder: set settle_hours instead")
        return self

    @model_validator(mode="after")
    def _volatile_names_are_known(self) -> Self:
        """Where hosts search, a name that is no feature's may be a column of the snapshot."""
        features = self.features.inputs.names
        keys = set(map(column_key, features))
        for name in self.checks.volatile:
            of_snapshot = self.logs_tell_rankers and column_key(name) not in keys
            if name not in features and not of_snapshot:
                raise ValueError(f'"{name}" is in checks.volatile, but not spelt so in [features]')
        return self

    @property
    def hosts_folder(self) -> str:
        """Where hosts ship their events."""
        return f"{self.store.rstrip('/')}/{layout.EVENTS.folder()}".rstrip("/")

    @property
    def logs_come_from_hosts(self) -> bool:
        """Whether the logs are the store's own events, of which a new site has none yet."""
        return self.logs.format == "events" and self.logs.path.rstrip("/") == self.hosts_folder

    @property
    def reads_hosts(self) -> bool:
        """Whether hosts' events are among the logs, alone or beside the site's own."""
        logs = self.logs
        usual = logs.format in ("metarank", "ubi") or bool(logs.action_tables)
        return self.logs_come_from_hosts or (usual if logs.hosts is None else logs.hosts)

    @property
    def logs_tell_rankers(self) -> bool:
        """Whether the logs can say which ranker a guest was shown, as experiments need."""
        return self.logs.format == "events" or self.reads_hosts

    def with_window(self, grown: WindowSettings) -> Self:
        """Where hosts log the traffic, `grown` fills what the config leaves open of the window."""
        if not self.logs_come_from_hosts:
            return self
        left_open = {"holdout_days", "label_wait_days"} - self.window.model_fields_set
        window = self.window.model_copy(update=grown.model_dump(include=left_open))
        return self.model_copy(update={"window": window})

    @property
    def policy(self) -> RolloutPolicy:
        return RolloutPolicy.of(self.rollout, self.experiment)

    @property
    def recipe(self) -> Recipe:
        """The part that shapes outputs. It names no location, so a store can be moved."""
        located = {
            "logs": set(Logs.model_fields) - set(LogLayout.model_fields),
            "checks": {"suites"},
        }
        values = self.model_dump(include=set(Recipe.model_fields), exclude=located)
        return Recipe.model_validate(values)


def load_config(path: Path) -> Config:
    """Read and validate the file. Its relative paths count from its own folder."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UsageError(
            f"There is no config at {path}. Name one with --config or RANKLOOP_CONFIG, or write "
            'one with "rankloop init".'
        ) from None
    except (OSError, ValueError) as error:
        raise UsageError(f"The config {path} cannot be read as TOML: {error}") from None
    return config_of(values, path.absolute().parent, f"The config {path}")


def config_of(values: dict[str, Any], folder: Path, label: str) -> Config:
    """Validate parsed settings. `label` says in an error where they came from."""
    try:
        return Config.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise UsageError(f"{label} is wrong:\n{_explain(error)}") from None


def _explain(error: ValidationError) -> str:
    lines = []
    for fault in error.errors():
        place = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        lines.append(f"  {place}: {message}" if place else f"  {message}")
    return "\n".join(lines)
