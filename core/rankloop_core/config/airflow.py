"""The settings for the DAGs."""

from rankloop_core.config.section import Section


class AirflowSettings(Section):
    pass
