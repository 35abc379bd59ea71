"""The config's JSON Schema, made from the models that read it."""

from collections.abc import Sequence
from typing import Any

from rankloop_core.config import Config
from rankloop_core.config.logs import EVENT_FORMATS


def config_schema() -> dict[str, Any]:
    """With the shorthands that the models expand before they validate."""
    schema = Config.model_json_schema()
    parts = schema["$defs"]
    # Events need no roles, and hosts' events no path.
    roles = {"required": parts["Columns"].pop("required")}
    del parts["Logs"]["required"]
    parts["Logs"]["allOf"] = [
        {"if": _format_in(["events"]), "else": {"required": ["path"]}},
        {
            "if": _format_in(EVENT_FORMATS),
            "else": {"required": ["columns"], "properties": {"columns": roles}},
        },
    ]
    parts["Term"] = {"anyOf": [parts["Term"]["properties"]["weight"], parts["Term"]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _format_in(formats: Sequence[str]) -> dict[str, Any]:
    return {"properties": {"format": {"enum": list(formats)}}, "required": ["format"]}
