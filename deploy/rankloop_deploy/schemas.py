"""The JSON Schemas of the records that hosts read or write.

The pydantic models are the only definition. Maven generates the host's classes from these
schemas, which are committed so that the jar builds without Python. After changing a model, run
`python -m rankloop_deploy.schemas scorer/server/src/main/schema`.
"""

import json
import sys
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import NullableSchema

from rankloop_core.records.erasures import SuppressionList
from rankloop_core.records.hosts import HostReport
from rankloop_core.records.pointer import Pointer
from rankloop_core.records.prices import CurrentPrices
from rankloop_core.records.signals import CurrentRates


class _ForJava(GenerateJsonSchema):
    def nullable_schema(self, schema: NullableSchema) -> JsonSchemaValue:
        """Every Java field may be null, and a union with null would come out as `Object`."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_files() -> dict[str, str]:
    """Each schema's text, by the name of its file."""
    return {
        f"{record.__name__}.json": json.dumps(
            record.model_json_schema(schema_generator=_ForJava), indent=2
        )
        + "\n"
        for record in (Pointer, HostReport, CurrentPrices, CurrentRates, SuppressionList)
    }


if __name__ == "__main__":
    for name, text in schema_files().items():
        Path(sys.argv[1], name).write_text(text)
