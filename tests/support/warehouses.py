"""Real Delta, Iceberg and PostgreSQL tables, each changed through its own library."""

import os
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow.csv

from tests.cluster.postgres import initialised
from tests.support.servers import eventually, free_ports, running

PASSWORD = "s3cr:t/p@ss word"


@dataclass
class Csv:
    """Plain files, to compare with."""

    folder: str

    def write(self, name, rows):
        pyarrow.csv.write_csv(rows, path := f"{self.folder}/{name}.csv")
        return path


@dataclass
class Delta:
    folder: str
    options: dict | None = None

    def write(self, name, rows, **settings):
        """Appends, with any new columns, and returns the table's path for a config."""
        from deltalake import write_deltalake

        path = f"{self.folder}/{name}"
        write_deltalake(
            path, rows, mode="append", schema_mode="merge", storage_options=self.options, **settings
        )
        return path

    def table(self, name):
        from deltalake import DeltaTable

        return DeltaTable(f"{self.folder}/{name}", storage_options=self.options)

    def delete(self, name, condition):
        self.table(name).delete(condition)

    def compact(self, name):
        assert self.table(name).optimize.compact()["numFilesRemoved"] > 1


class Iceberg:
    def __init__(self, folder, warehouse=None, **properties):
        from pyiceberg.catalog import load_catalog

        self.uri = f"sqlite:///{folder}/catalog.db"
        warehouse = warehouse or f"file://{folder}"
        self.catalog = load_catalog("lake", uri=self.uri, warehouse=warehouse, **properties)
        self.catalog.create_namespace("shop")

    def write(self, name, rows):
        table = self.catalog.create_table_if_not_exists(f"shop.{name}", rows.schema)
        with table.update_schema() as schema:
            schema.union_by_name(rows.schema)
        table.append(rows)
        return table.location().removeprefix("file://")

    def table(self, name):
        return self.catalog.load_table(f"shop.{name}")

    def delete(self, name, condition):
        self.table(name).delete(condition)

    def compact(self, name):
        table = self.table(name)
        rows = table.scan().to_arrow()
        table.overwrite(rows.take(list(reversed(range(len(rows))))))


@dataclass
class PostgreSQL:
    address: str
    schema: str

    def __post_init__(self):
        self.execute(f"CREATE SCHEMA {self.schema}")

    @contextmanager
    def cursor(self):
        from adbc_driver_postgresql import dbapi

        with dbapi.connect(self.address, autocommit=True) as db, db.cursor() as cursor:
            yield cursor

    def execute(self, *statements):
        with self.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def write(self, name, rows):
        with self.cursor() as cursor:
            cursor.adbc_ingest(name, rows, mode="create_append", db_schema_name=self.schema)
        return f"{self.address}/{self.schema}.{name}"

    def delete(self, name, condition):
        self.execute(f"DELETE FROM {self.schema}.{name} WHERE {condition}")

    def compact(self, name):
        """Rewrites the rows in another order."""
        table = f"{self.schema}.{name}"
        self.execute(f"UPDATE {table} SET listing = listing WHERE position = 1", f"VACUUM {table}")


@contextmanager
def postgresql_server(log):
    """The address of a database that asks for PASSWORD, on a server whose zone is not UTC."""
    (port,) = free_ports(1)
    login = {"POSTGRES_USER": "shop", "POSTGRES_PASSWORD": PASSWORD}
    settings = ["fsync=off", "TimeZone=<+13>-13", "DateStyle=German", "unix_socket_directories="]
    command = ["postgres", "-h", "127.0.0.1", "-p", str(port), *(f"--{each}" for each in settings)]
    with (
        initialised({"LANG": os.environ.get("LANG", "C"), **login}) as options,
        running(command, log, **options) as server,
    ):
        eventually(lambda: "ready to accept connections" in log.read_text())
        yield f"postgresql://shop@127.0.0.1:{port}/shop"
        server.terminate()  # so that it frees its shared memory
        server.wait(30)
