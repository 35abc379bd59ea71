"""The config's JSON Schema, made from the models that read it."""

from typing import Any

from rankloop_core.config import Config


def config_schema() -> dict[str, Any]:
    """With the shorthands that the models expand before they validate."""
    schema = Config.model_json_schema()
    parts = schema["$defs"]
    # Events need neither a path nor roles.
    roles = {"required": parts["Columns"].pop("required")}
    parts["Logs"] |= {
        "if": {"properties": {"format": {"const": "events"}}, "required": ["format"]},
        "else": {"required": parts["Logs"].pop("required"), "properties": {"columns": roles}},
    }
    parts["Term"] = {"anyOf": [parts["Term"]["properties"]["weight"], parts["Term"]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
