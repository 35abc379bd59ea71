"""The variables that a container takes from its worker, to reach what the worker does."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rankloop_core.config import Config
from rankloop_core.config.section import locations_in

# A profile can run programs and name further files, which the image does not have.
_OF_PROFILES = ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE",
                "AWS_SHARED_CREDENTIALS_FILE", "AWS_DATA_PATH")  # fmt: skip
_OF_ROLES = ("AWS_ROLE_", "AWS_WEB_IDENTITY_", "AWS_CONTAINER_")
_FILES = ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_CA_BUNDLE",
          "PGPASSFILE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY", "PGSSLROOTCERT",
          "PYICEBERG_HOME", "MLFLOW_TRACKING_SERVER_CERT_PATH",
          "MLFLOW_TRACKING_CLIENT_CERT_PATH")  # fmt: skip
_OF_CLIENTS = {"postgres": "PG", "postgresql": "PG", "iceberg": "PYICEBERG_"}


def client_prefixes(config: Config) -> tuple[str, ...]:
    """How the variables of the other clients begin, for those that this config uses."""
    schemes = {path.partition("://")[0] for path in locations_in(config)}
    used = [prefix for scheme, prefix in _OF_CLIENTS.items() if scheme in schemes]
    used.append("RANKLOOP_ERASURE_")
    return (*used, "MLFLOW_") if config.mlflow.tracking_uri != "" else tuple(used)


def container_environment(
    worker: Mapping[str, str],
    connection: Mapping[str, str],
    paths: Sequence[str],
    prefixes: Sequence[str] = (),
) -> dict[str, str]:
    """Every AWS variable, so that none is forgotten. A connection's keys replace the worker's role.

    `paths` are those of the config, which the container reads anew: "~" must mean the same there.
    Variables with the `prefixes` are passed on too.
    """
    withheld = (*_OF_PROFILES, *(_OF_ROLES if "AWS_ACCESS_KEY_ID" in connection else ()))
    variables = {
        name: value
        for name, value in {**worker, **connection}.items()
        if (name in connection or name.startswith(("AWS_", *prefixes)))
        and not name.startswith(withheld)
    }
    for name in filter(variables.get, _FILES):
        variables[name] = str(Path(variables[name]).absolute())
    if (home := worker.get("HOME")) and any(Path(path).is_relative_to(home) for path in paths):
        variables["HOME"] = home
    return variables


def files_named_in(variables: Mapping[str, str]) -> list[Path]:
    """The files of tokens, passwords and certificates, to mount.

    Kubernetes renews such a file by turning the link "..data" beside it. A container sees that
    only if it has the whole folder.
    """
    files = [Path(file) for file in map(variables.get, _FILES) if file]
    return [file.parent if (file.parent / "..data").is_symlink() else file for file in files]
