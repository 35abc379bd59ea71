"""A small site on the simulated marketplace, driven in process or through the command."""

import json
import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import tomlkit

from rankloop_core.config import load_config
from rankloop_core.records.pointer import read_pointer
from rankloop_core.records.pointer_log import read_releases
from rankloop_core.store import open_store
from rankloop_sandbox.marketplace import Marketplace
from rankloop_sandbox.site import write_config, write_log

SEARCHES = 300
MARKET = Marketplace(randomised_share=0.3)


def march(day):
    """Tests count days from 2026-03-01, which is day 1."""
    return date.fromordinal(date(2026, 3, 1).toordinal() + day - 1)


@dataclass(frozen=True)
class Site:
    folder: Path

    @classmethod
    def create(cls, folder):
        """Two training days, one holdout day, and a margin that so little traffic can decide."""
        write_config(folder)
        site = cls(folder)
        site.configure(
            window={"train_days": 2, "holdout_days": 1},
            model={"kind": "dnn", "max_epochs": 3, "hidden": [16, 8], "learning_rate": 0.01},
            gate={"margin": 0.2, "first_margin": 0.2},
            serve={"poll_seconds": 0.2},
        )
        return site

    def copy(self, folder):
        return Site(shutil.copytree(self.folder, folder))

    @property
    def config_file(self):
        return self.folder / "rankloop.toml"

    @property
    def config(self):
        return load_config(self.config_file)

    @property
    def store(self):
        return open_store(self.config.store)

    @property
    def pointer(self):
        return read_pointer(self.store)

    @property
    def releases(self):
        """Every model that was promoted, oldest first."""
        return list(read_releases(self.store, self.pointer))[::-1]

    def configure(self, **changes):
        """Merge these into the config file. None removes a key."""
        merged = _merged(tomllib.loads(self.config_file.read_text()), changes)
        self.config_file.write_text(tomlkit.dumps(merged))

    def log(self, day, change=lambda impressions: impressions, searches=SEARCHES):
        return write_log(self.folder, march(day), change(MARKET.day(march(day), searches)))

    def log_days(self, first, last, **options):
        return [self.log(day, **options) for day in range(first, last + 1)]

    def run(self, day):
        from rankloop_tasks.run import run_day

        return run_day(self.store, self.config, march(day), by="test")

    def command(self, *arguments, status=0):
        """The real `rankloop` in a process of its own."""
        done = subprocess.run(
            ["rankloop", *map(str, arguments)], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.command(*arguments, "--json", status=status).stdout)

    def stored_files(self):
        return {entry.key: self.store.read(entry.key).tag for entry in self.store.entries("")}


def _merged(old, changes):
    new = dict(old)
    for key, value in changes.items():
        new[key] = _merged(old.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in new.items() if value is not None}
