"""Synchronous data-parallel training on several devices, with tf.distribute."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from rankloop_model.training.backend import Function, OneDevice, compiled, variables_loop


class MirroredDevices(OneDevice):
    """Each device has a copy of the variables and of the shard, and takes one batch in a step.

    An XLA program cannot span devices, so each runs its own for the gradient. The optimiser then
    sums the gradients from device to device (with NCCL on GPUs), and updates every copy.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._strategy = names, tf.distribute.MirroredStrategy(names)
        self.count = len(names)

    def scope(self) -> Any:
        return self._strategy.scope()

    def copy(self, arrays: Any) -> Any:
        def own(replica: Any) -> Any:
            with tf.device(self._names[replica.replica_id_in_sync_group]):
                return OneDevice.copy(self, arrays)

        return self._strategy.experimental_distribute_values_from_function(own)

    def first(self, copies: Any) -> Any:
        return self._strategy.experimental_local_results(copies)[0]

    def loop(self, gradient: Function, update: Function, variables: Sequence[Any]) -> Any:
        gradient = compiled(gradient)

        def replica_step(step: Any, *arguments: Any) -> Any:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            return update(gradient(step * self.count + replica, *arguments))

        def step(*arguments: Any) -> Any:
            results = self._strategy.run(replica_step, arguments)
            return tf.add_n(self._strategy.experimental_local_results(results))

        return tf.function(variables_loop(step, variables), autograph=False)
