"""What `keras.ops` leaves to the back end: compiling, gradients, and loops of updates."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import keras
import numpy as np
from keras import ops, tree

Function = Callable[..., Any]

if keras.backend.backend() == "jax":
    import jax

    def compiled(function: Function) -> Any:
        return jax.jit(function)

    def variables_loop(step: Function, variables: Sequence[Any]) -> Function:
        """As for TensorFlow, below."""

        def loop(values: Any, steps: Any, *arguments: Any) -> Any:
            def pure_step(at: Any, carried: Any) -> Any:
                values, total = carried
                with keras.StatelessScope(list(zip(variables, values, strict=True))) as scope:
                    total += step(at, *arguments)
                return [scope.get_current_value(each) for each in variables], total

            return ops.fori_loop(0, steps, pure_step, (values, ops.zeros(())))

        return loop

    def value_and_gradient(function: Function, weights: Any, *others: Any) -> Any:
        return jax.value_and_grad(function, has_aux=True)(weights, *others)

else:
    import tensorflow as tf

    def compiled(function: Function) -> Any:
        return tf.function(function, jit_compile=True, autograph=False)

    def variables_loop(step: Function, variables: Sequence[Any]) -> Function:
        """`loop(values, steps, *arguments)` runs `step(at, *arguments)`, which updates variables.

        They start with `values`. It returns their last values, and the sum of the steps' results.
        """

        def loop(values: Any, steps: Any, *arguments: Any) -> Any:
            for variable, value in zip(variables, values, strict=True):
                variable.value.assign(value)
            start = ops.zeros(())
            total = ops.fori_loop(0, steps, lambda at, sum_: sum_ + step(at, *arguments), start)
            return [tf.identity(each.value) for each in variables], total

        return loop

    def value_and_gradient(function: Function, weights: Any, *others: Any) -> Any:
        """Of the first of the function's two results."""
        with tf.GradientTape() as tape:
            tape.watch(weights)
            results = function(weights, *others)
        gradient = tape.gradient(results[0], weights, unconnected_gradients="zero")
        return results, tf.nest.map_structure(tf.convert_to_tensor, gradient)


class OneDevice:
    """The back end's default device, where a whole loop is one XLA program."""

    count = 1

    def scope(self) -> Any:
        """A context in which to make the variables that a loop updates."""
        return nullcontext()

    def copy(self, arrays: Any) -> Any:
        """Indexes become unsigned, since TensorFlow keeps an int32 tensor in the host's memory."""
        unsigned = {np.dtype(np.int32): np.uint32}
        return tree.map_structure(
            lambda each: ops.convert_to_tensor(each.view(unsigned.get(each.dtype, each.dtype))),
            arrays,
        )

    def first(self, copies: Any) -> Any:
        """Of the result of `copy`, what the first device holds."""
        return copies

    def loop(self, gradient: Function, update: Function, variables: Sequence[Any]) -> Any:
        """A `variables_loop` of `update(gradient(batch_number, *arguments))`."""
        return compiled(variables_loop(lambda *given: update(gradient(*given)), variables))
