"""How the status page finds a store. The API server has no config, so a DAG carries this."""

from rankloop_core.config import Config
from rankloop_core.health.overview import Limits
from rankloop_core.records import Value

DAILY_TAG = "rankloop-daily"
BROKEN_TAG = "rankloop-broken"
SOURCE_ARGUMENT = "rankloop"
"""Its key in the DAG's `default_args`, which Airflow's API gives to those who may read the DAG."""


class Source(Value):
    name: str
    store: str
    connection: str | None = None
    limits: Limits = Limits()

    @classmethod
    def of(cls, config: Config) -> "Source":
        return cls(
            name=config.name,
            store=config.store,
            connection=config.airflow.connection,
            limits=Limits.of(config),
        )
