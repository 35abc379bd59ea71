"""Where a table of the team's lies: in files, in a Delta or Iceberg table, or in PostgreSQL."""

import re
from typing import Self

from pydantic import Field, model_validator
from pydantic_core import core_schema

from rankloop_core.config.logs import Notation
from rankloop_core.config.section import Location, holds_password

_ICEBERG = re.compile(r"iceberg://(?P<catalog>[\w-]+)/(?P<table>[^/?]+\.[^/?]+)")
_POSTGRESQL = re.compile(
    r"(?P<database>postgres(ql)?://[^/?]*/[^/?]+)(/(?P<table>[^/?]+))?/?(\?(?P<options>.*))?"
)


class SourceLocation(Location):
    """A `Location` that may also be a table of an Iceberg catalog, or of PostgreSQL."""

    @property
    def in_catalog(self) -> re.Match[str] | None:
        """With the groups `catalog` and `table`."""
        return _ICEBERG.fullmatch(self)

    @property
    def in_database(self) -> re.Match[str] | None:
        """With the groups `database`, `table` and `options`."""
        return _POSTGRESQL.fullmatch(self)

    @property
    def is_files(self) -> bool:
        return not (self.in_catalog or self.in_database)

    @classmethod
    def _located(cls, text: str, info: core_schema.ValidationInfo) -> Self:
        if holds_password(text):
            raise ValueError(
                "must not hold a password. Put it in PGPASSWORD, in ~/.pgpass, or in the "
                "connection that airflow.database_connection names"
            )
        if not cls(text).is_files:
            return cls(text)
        if "://" in text and not text.startswith("s3://"):
            raise ValueError(
                "must be a path or start with s3://, or be iceberg://CATALOG/NAMESPACE.TABLE or "
                "postgresql://USER@HOST/DATABASE/TABLE"
            )
        return super()._located(text, info)


class SourceSettings(Notation):
    """What every setting that names one of the team's tables has."""

    path: SourceLocation
    query: str | None = Field(None, pattern=r"\S")
    """The SELECT that gives the rows, where `path` is a database."""

    @model_validator(mode="after")
    def _a_database_has_a_table_or_a_query(self) -> Self:
        found = self.path.in_database
        if self.query and not found:
            raise ValueError("query needs a path such as postgresql://USER@HOST/DATABASE")
        if found and bool(found["table"]) == bool(self.query):
            raise ValueError("either end path in /DATABASE/TABLE, or in /DATABASE with a query")
        return self
