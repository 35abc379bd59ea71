"""Prints the speed of training as a ratio to Keras's `fit`. KERAS_BACKEND chooses the back end."""

import argparse
import json
import subprocess
import sys
import time
from statistics import median

import keras

from benchmarks.train.data import booked_ndcg, make_searches, make_static
from benchmarks.train.trainers import (
    MAX_POSITIVES,
    Fit,
    FitSettings,
    Ours,
    ResidentFit,
    padded_lists,
)

_RUNS = 5
_PLAIN = {"fit": FitSettings(False), "fit_xla": FitSettings(True)}
_TUNED = FitSettings(True, steps_per_execution=25, max_positives=MAX_POSITIVES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    gpu = any(name.startswith("gpu") for name in keras.distribution.list_devices())
    parser.add_argument("--searches", type=int, default=100_000 if gpu else 20_000)
    parser.add_argument("--epochs", type=int, default=2, help="in each timed run")
    arguments = parser.parse_args()
    static = make_static()
    searches, test = make_searches(arguments.searches, static, 1), make_searches(5_000, static, 2)
    lists = padded_lists(searches, static)
    # JAX without its compiler is no rival.
    plain = [name for name in _PLAIN if name != "fit" or keras.backend.backend() != "jax"]
    trainers: dict[str, Ours | Fit] = {"ours": Ours(searches, static)}
    trainers |= {name: Fit(lists, static, _PLAIN[name]) for name in plain}
    trainers["fit_tuned"] = Fit(lists, static, _TUNED)
    if keras.backend.backend() == "jax":  # TensorFlow would take them back through tf.data
        trainers["fit_resident"] = ResidentFit(lists, static, _TUNED)
        trainers["ours_streamed"] = Ours(searches, static, resident=False)
    if gpu:
        trainers["ours_bfloat16"] = Ours(searches, static, "mixed_bfloat16")

    for trainer in trainers.values():
        trainer.train(1)  # compiles
    runs = [
        {name: _timed(each, arguments.epochs) for name, each in trainers.items()}
        for _ in range(_RUNS)
    ]
    seconds = {name: median(run[name] for run in runs) for name in trainers}
    rows = arguments.epochs * int(searches.sizes.sum())
    fastest_fit = min(seconds[name] for name, each in trainers.items() if isinstance(each, Fit))
    result = {
        "speedup": round(min(seconds[name] for name in plain) / seconds["ours"], 2),
        "speedup_over_tuned_fit": round(fastest_fit / seconds["ours"], 2),
        "rows_a_second": {name: round(rows / each) for name, each in seconds.items()},
        "ndcg": {name: round(booked_ndcg(test, t.score(test)), 4) for name, t in trainers.items()},
        "backend": keras.backend.backend(),
        "searches": arguments.searches,
        "gpu": subprocess.check_output(_smi("name"), text=True).strip() if gpu else None,
    }
    if gpu:
        result["busy"] = {
            name: _busy(each, 1 + int(3 * arguments.epochs / seconds[name]))
            for name, each in trainers.items()
        }
    print(json.dumps(result))


def _timed(trainer: Ours | Fit, epochs: int) -> float:
    start = time.perf_counter()
    trainer.train(epochs)
    print(".", end="", file=sys.stderr, flush=True)
    return time.perf_counter() - start


def _busy(trainer: Ours | Fit, epochs: int) -> float:
    """The median share of time in which a kernel ran, over some seconds of training."""
    command = [*_smi("utilization.gpu"), "--loop-ms=100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
        trainer.train(epochs)
        watcher.terminate()
        return median(map(int, watcher.communicate()[0].split())) / 100


def _smi(field: str) -> list[str]:
    return ["nvidia-smi", "--id=0", f"--query-gpu={field}", "--format=csv,noheader,nounits"]


if __name__ == "__main__":
    main()
