"""The base of every table in the config file."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """Frozen, and strict about keys: a misspelt setting must not pass for its default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, n=1)
                known = ", ".join(cls.model_fields)
                hint = f'Did you mean "{close[0]}"?' if close else f"The keys are: {known}."
                raise ValueError(f'unknown key "{key}". {hint}')
        return values
