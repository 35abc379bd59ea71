"""A team's own code, named in the config as "package.module:name".

Reading a config checks the spelling only, so DAG files and hosts never import such code. `extract`
records a digest of it in the run, and the stage that needs it calls `Run.load`.
"""

import importlib
import importlib.util
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, cast

from pydantic import GetPydanticSchema
from pydantic_core import CoreSchema, PydanticKnownError, core_schema

from rankloop_core.config.section import settings_in
from rankloop_core.errors import UsageError
from rankloop_core.naming import name_of, sha256_of

_SPELLING = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*")


class Extension(str):
    """A setting that names a function or a class.

    Every `Extension` in the recipe is found by its type, so a new setting of this type needs
    nothing more for its code to be part of the run's name.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls._spelt, core_schema.str_schema())

    @classmethod
    def _spelt(cls, text: str) -> Self:
        if not _SPELLING.fullmatch(text):
            raise ValueError(f'"{text}" is not of the form "package.module:name"')
        return cls(text)

    def digest(self) -> str:
        """Of every Python file in its package, wherever that is installed. None of them is run."""
        files: list[tuple[str, str]] = []
        for root in self._roots():
            paths = sorted(root.rglob("*.py")) if root.is_dir() else [root]
            files += [(str(at.relative_to(root)), sha256_of(at)) for at in paths if at.is_file()]
        return name_of(files)

    def load(self) -> Callable[..., Any]:
        """Imports it. A stage calls `Run.load`, which also makes sure that it is the run's code."""
        module_name, name = self.split(":")
        digest = self.digest()
        try:
            module = importlib.import_module(module_name)
        except Exception as error:
            raise self.error(f"cannot be imported: {type(error).__name__}: {error}") from error
        # Python imports a module once, so a notebook would run old code under the new digest.
        if vars(module).setdefault("__rankloop_digest__", digest) != digest:
            raise self.error("has changed since this process imported it. Restart Python")
        if not callable(found := getattr(module, name, None)):
            raise self.error(f'is not there: {module.__file__} has no function or class "{name}"')
        return cast(Callable[..., Any], found)

    def error(self, fault: str) -> UsageError:
        """For any fault of the team's code. `fault` goes on from 'The extension "a.b:c"'."""
        message = f'The extension "{self}" {fault.rstrip(".")}.'
        return UsageError(message, code="bad_extension", extension=str(self))

    def _roots(self) -> list[Path]:
        """The outermost package or module in its name that is not a mere namespace."""
        parts = self.partition(":")[0].split(".")
        for depth in range(1, len(parts) + 1):
            spec = importlib.util.find_spec(name := ".".join(parts[:depth]))
            if spec and spec.origin and Path(spec.origin).is_file():
                return [Path(at) for at in spec.submodule_search_locations or [spec.origin]]
            if not spec or spec.origin:
                break
        raise self.error(
            f'is not installed: Python finds no source file of "{name}". Install it where the '
            "stages run, or add its folder to PYTHONPATH"
        )


def own_or_extension(*own: str) -> GetPydanticSchema:
    """Annotates a `str` setting that takes one of rankloop's own names, or an `Extension`."""

    def named(text: str) -> str:
        if text not in own and ":" not in text:
            expected = f"{', '.join(map(repr, own))} or 'package.module:name'"
            raise PydanticKnownError("literal_error", {"expected": expected})
        return text if text in own else Extension._spelt(text)

    schema = core_schema.no_info_after_validator_function(named, core_schema.str_schema())
    either = {"anyOf": [{"enum": list(own)}, {"type": "string", "pattern": ":"}]}
    return GetPydanticSchema(lambda *_: schema, lambda *_: dict(either))


def code_of(settings: object) -> dict[str, str]:
    """The digest of each extension that these settings name."""
    return {str(each): each.digest() for each in settings_in(settings, Extension)}
