"""Times each command's `run` on a copy of the logs, with an empty store, turn by turn."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from rankloop_core.config import load_config
from rankloop_core.scratch import scratch_folder

_CLOCKS = {"cold_ratio": "seconds", "cold_ratio_cpu": "cpu_seconds"}


def main(
    other: Annotated[str, typer.Argument(help="The command of the other release's rankloop.")],
    data: Annotated[Path, typer.Argument(help="A folder with rankloop.toml and its logs.")],
    day: Annotated[str, typer.Option(help="The default suits Expedia's logs.")] = "2013-05-31",
    rounds: Annotated[int, typer.Option(min=1, help="The ratios are of the medians.")] = 3,
) -> None:
    commands = {
        "other": shlex.split(other),
        "ours": [str(Path(sys.executable).parent / "rankloop")],
    }
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(cold_run(command, data, day))

    def median(name: str, clock: str) -> float:
        return statistics.median(run[clock] for run in runs[name])

    ratios = {key: round(median("ours", c) / median("other", c), 2) for key, c in _CLOCKS.items()}
    print(json.dumps({**ratios, "threads": len(os.sched_getaffinity(0)), **runs}))


def cold_run(command: list[str], data: Path, day: str) -> dict[str, float]:
    """The processor time includes that of the processes which the command starts."""
    with scratch_folder() as scratch:
        site = Path(shutil.copytree(data, scratch / "site", ignore=shutil.ignore_patterns("store")))
        site.chmod(0o700)  # the original may be read-only
        config = site / "rankloop.toml"
        if Path(load_config(config).store).resolve() != site.resolve() / "store":
            raise typer.BadParameter('The config must say store = "store", so that it is empty.')
        arguments = [*command, "run", "--day", day, "--config", str(config), "--json"]
        before = os.times()
        done = subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=False)
        after = os.times()
    if done.returncode or not json.loads(done.stdout)["candidate"]:
        raise SystemExit(f"{shlex.join(command)} did not train and judge a model: {done.stdout}")
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return {"seconds": round(after.elapsed - before.elapsed, 1), "cpu_seconds": round(cpu, 1)}


if __name__ == "__main__":
    typer.run(main)
