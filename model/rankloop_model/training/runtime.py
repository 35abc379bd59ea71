"""Starts TensorFlow, and chooses the devices that training runs on."""

import os
from dataclasses import dataclass
from typing import Any

from rankloop_core.config.model import ModelSettings
from rankloop_core.errors import RefusedError

# With fewer, a step is mostly a fixed cost, which more devices only add to. See docs/gpu.md.
_SEARCHES_A_DEVICE = 2_000


def load_tensorflow() -> Any:
    """TensorFlow, without its start-up chatter. The import takes seconds, so it waits for this."""
    import tensorflow

    tensorflow.get_logger().setLevel("ERROR")  # it takes a second model for a needless retracing
    return tensorflow


@dataclass(frozen=True)
class Devices:
    """What training runs on."""

    description: str
    cache_bytes: int = 128 << 20
    """How many bytes of training data may stay on the device between epochs."""
    names: tuple[str, ...] = ()
    """TensorFlow's names for them, unless it is the CPU."""


def choose_devices(require_gpu: bool, batch_searches: int = 0, kind: str = "GPU") -> Devices:
    """As many devices of this kind as such a batch keeps busy, or else the CPU."""
    tf = load_tensorflow()
    found = tf.config.list_logical_devices(kind)[: max(1, batch_searches // _SEARCHES_A_DEVICE)]
    if not found:
        if require_gpu:
            raise RefusedError(
                "model.require_gpu is set, but TensorFlow sees no GPU. Check nvidia-smi and that "
                'the "gpu" extra is installed on this worker, then clear "train".'
            )
        return Devices("CPU")
    details = tf.config.experimental.get_device_details(tf.config.list_physical_devices(kind)[0])
    description = f"{len(found)} x {details.get('device_name', kind)}"
    with tf.compat.v1.Session(graph=tf.Graph()) as session:  # nothing newer tells their memory
        sizes = [
            each.memory_limit_bytes for each in session.list_devices() if each.device_type == kind
        ]
    return Devices(description, min(sizes) // 4, tuple(each.name for each in found))


def hide_unused_gpus(settings: ModelSettings) -> None:
    """For a process of our own. TensorFlow starts every GPU that it sees, even to read data."""
    if settings.kind in ("formula", "gbdt") and not settings.require_gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
