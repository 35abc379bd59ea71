"""Credentials from Airflow's connections, as the variables that the AWS chain and libpq read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret

from rankloop_core.config import Config
from rankloop_core.config.airflow import AirflowSettings
from rankloop_core.errors import UsageError
from rankloop_core.store import Store, open_store

# Each under both its names, since the worker may have the one that takes precedence.
_EXTRAS = {
    "AWS_ENDPOINT_URL_S3": "endpoint_url",
    "AWS_ENDPOINT_URL": "endpoint_url",
    "AWS_REGION": "region_name",
    "AWS_DEFAULT_REGION": "region_name",
}

_hidden: set[str] = set()

ON_CALL = ("rollback", "resume", "exclude", "accept")
"""These commands read only the store, and must work whatever has become of the logs."""


def command_environment(settings: AirflowSettings, command: str) -> dict[str, str]:
    """What the config's connections add to the environment of this command."""
    database = None if command in ON_CALL else settings.database_connection
    return aws_environment(settings.connection) | database_environment(database)


def database_environment(connection_id: str | None) -> dict[str, str]:
    """Reads a "postgres" connection. What a table's address says itself takes precedence."""
    if connection_id is None:
        return {}
    connection = _connection(connection_id, "airflow.database_connection")
    if connection.password:
        _hide(connection.password)
    fields = {
        "PGHOST": connection.host,
        "PGPORT": connection.port,
        "PGUSER": connection.login,
        "PGPASSWORD": connection.password,
        "PGSSLMODE": connection.extra_dejson.get("sslmode"),
    }
    return {name: str(value) for name, value in fields.items() if value}


def aws_environment(connection_id: str | None) -> dict[str, str]:
    """Reads the fields that Amazon's provider gives an "aws" connection, without that provider."""
    if connection_id is None:
        return {}
    connection = _connection(connection_id, "airflow.connection")
    extra = connection.extra_dejson
    key = connection.login or extra.get("aws_access_key_id")
    secret = connection.password or extra.get("aws_secret_access_key")
    if "role_arn" in extra or bool(key) != bool(secret):
        raise UsageError(
            f'The connection "{connection_id}" must have both a login and a password or neither, '
            "and no role_arn. Fix it, or give the workers the role. Then clear this task."
        )
    environment = {name: extra[field] for name, field in _EXTRAS.items() if extra.get(field)}
    if key and secret:
        # Even an empty token is set, because the worker's own would not match these keys.
        token = extra.get("aws_session_token") or ""
        environment |= {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_SESSION_TOKEN": token,
        }
        for value in filter(None, (key, secret, token)):
            _hide(value)
    return environment


def _connection(connection_id: str, setting: str) -> Connection:
    try:
        connection: Connection = Connection.get(connection_id)
    except AirflowNotFoundException:
        raise UsageError(
            f'Airflow has no connection "{connection_id}", which {setting} names. '
            "Add it under Admin, Connections, then clear this task."
        ) from None
    return connection


def masked(text: str) -> str:
    """Airflow masks a task's log file, but not the worker's own output or a notifier's text."""
    for secret in sorted(_hidden, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def _hide(secret: str) -> None:
    mask_secret(secret)
    _hidden.add(secret)


@contextmanager
def connected(config: Config) -> Iterator[Store]:
    """The store. Inside the block the logs can be opened too.

    This changes the environment, so it is for tasks, each of which has a process to itself.
    """
    added = aws_environment(config.airflow.connection)
    before = {name: os.environ[name] for name in added if name in os.environ}
    os.environ.update(added)
    try:
        yield open_store(config.store)
    finally:
        for name in added:
            del os.environ[name]
        os.environ.update(before)
