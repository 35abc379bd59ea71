"""What PostgreSQL's image does before it runs its command."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import program


@contextmanager
def initialised(environment):
    """Yields the options with which Popen can run `postgres` on a new, empty database."""
    # Not under pytest's tmp_path, which no other user may enter.
    with tempfile.TemporaryDirectory(prefix="rankloop-postgres-") as name:
        folder, programs, user = Path(name), Path(program("postgres")).resolve().parent, {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            programs = _within_reach(programs, folder, user)
        own = {"PGDATA": str(folder / "data"), "PATH": f"{programs}{os.pathsep}{os.defpath}"}
        options = {"env": environment | own, "cwd": folder, **user}
        login = f"--username={environment['POSTGRES_USER']}"
        password = folder / "password"
        password.write_text(environment["POSTGRES_PASSWORD"])
        password.chmod(0o644)
        initdb = ["initdb", login, f"--pwfile={password}", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run([*initdb, "--encoding=UTF8", "--no-locale"], check=True, **options)
        create = f"CREATE DATABASE {environment['POSTGRES_USER']}\n".encode()
        subprocess.run(["postgres", "--single", "postgres"], input=create, check=True, **options)
        yield options


def _within_reach(programs, folder, user):
    """The programs' folder, or that of a copy: a clone under /root is closed to other users."""
    if subprocess.run(["test", "-x", programs / "postgres"], **user).returncode == 0:
        return programs
    for part in ("lib", "share"):
        shutil.copytree(programs.parent / part, folder / part, symlinks=True)
    (folder / "bin").mkdir()
    for name in ("initdb", "postgres"):
        copy = Path(shutil.copy(programs / name, folder / "bin"))
        copy.write_bytes(_moved(copy.read_bytes(), bytes(programs.parent), bytes(folder)))
    return folder / "bin"


def _moved(binary, old, new):
    """Conda writes its prefix into a program, padded with NULs. This writes another, as it does."""
    return re.sub(
        re.escape(old) + rb"[^\0]*\0+",
        lambda text: text[0].rstrip(b"\0").replace(old, new).ljust(len(text[0]), b"\0"),
        binary,
    )
