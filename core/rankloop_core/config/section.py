"""The base of every table in the config file, and the type of every path in it."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

_PASSWORD = re.compile(r"^(?!s3:)[\w:+]+://[^/]*:.*@|(^|[?&\s])(ssl)?password\s*=", re.IGNORECASE)


def holds_password(address: str) -> bool:
    """Such an address would reach logs and messages, so no setting takes it."""
    return bool(_PASSWORD.search(address))


T = TypeVar("T")


class Location(str):
    """A setting that names files: an s3:// address, or a path or glob.

    A path is made absolute from the config file's folder. Containers are given every `Location`
    in the config, so a setting of this type needs nothing more to work in them.
    """

    @property
    def is_local(self) -> bool:
        return "://" not in self

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        text = core_schema.str_schema(min_length=1)
        return core_schema.with_info_after_validator_function(cls._located, text)

    @classmethod
    def _located(cls, text: str, info: core_schema.ValidationInfo) -> Self:
        if text.startswith("s3://"):
            return cls(text)
        if "://" in text:
            raise ValueError("must be a path or start with s3://")
        folder: Path = info.context["folder"] if info.context else Path.cwd()
        return cls(folder / Path(text).expanduser())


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
                facts = {"key": key, "hint": hint}
                raise PydanticCustomError("unknown_key", 'unknown key "{key}". {hint}', facts)
        return values


def settings_in(setting: object, kind: type[T]) -> Iterator[T]:
    """Every value of this type in a config or a part of one, however deep it lies."""
    if isinstance(setting, kind):
        yield setting
    elif isinstance(setting, Section | Mapping):
        yield from settings_in(tuple(dict(setting).values()), kind)
    elif isinstance(setting, tuple | list):
        for part in setting:
            yield from settings_in(part, kind)


def locations_in(setting: object) -> Iterator[Location]:
    return settings_in(setting, Location)
