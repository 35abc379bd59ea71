"""Writes the .env of random secrets that docker-compose.yml requires."""

import argparse
import base64
import os
import secrets
from pathlib import Path

# In hex, which needs no quoting in a URL, JSON or a shell.
NAMES = (
    "AIRFLOW_ADMIN_PASSWORD",
    "AIRFLOW_JWT_SECRET",
    "AIRFLOW_SECRET_KEY",
    "HISTORY_PASSWORD",
    "POSTGRES_PASSWORD",
    "RANKLOOP_TOKEN",
    "REDIS_PASSWORD",
    "S3_ADMIN_SECRET",
    "S3_HOST_SECRET",
    "S3_LOOP_SECRET",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    beside_compose_file = Path(__file__).resolve().parents[2] / ".env"
    parser.add_argument("file", type=Path, nargs="?", default=beside_compose_file)
    file = parser.parse_args().file

    values = {name: secrets.token_hex(32) for name in NAMES}
    values["AIRFLOW_FERNET_KEY"] = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
    os.umask(0o077)
    try:
        with file.open("x") as output:
            output.writelines(f"{name}={value}\n" for name, value in values.items())
    except FileExistsError:
        raise SystemExit(
            f"{file} exists, and was kept: a database made with its secrets needs them. "
            'To start afresh, run "docker compose down --volumes" and delete it.'
        ) from None
    except OSError as error:
        raise SystemExit(f"{file} cannot be written: {error.strerror}.") from None
    print(f'Wrote {file}. The password of Airflow\'s user "admin" is AIRFLOW_ADMIN_PASSWORD.')


if __name__ == "__main__":
    main()
