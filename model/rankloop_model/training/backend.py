"""What `keras.ops` leaves to the back end: compiling, gradients, and loops of updates."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

Function = Callable[..., Any]

if keras.backend.backend() == "jax":
    import jax

    def compiled(function: Function) -> Any:
        return jax.jit(function)

    def compiled_loop(step: Function, variables: Sequence[Any], xla: bool) -> Any:
        """As for TensorFlow, below."""

        def loop(values: Any, steps: Any, *arguments: Any) -> Any:
            def pure_step(at: Any, carried: Any) -> Any:
                values, total = carried
                with keras.StatelessScope(list(zip(variables, values, strict=True))) as scope:
                    total += step(at, *arguments)
                return [scope.get_current_value(each) for each in variables], total

            return ops.fori_loop(0, steps, pure_step, (values, ops.zeros(())))

        return jax.jit(loop)

    def value_and_gradient(function: Function, weights: Any, *others: Any) -> Any:
        return jax.value_and_grad(function, has_aux=True)(weights, *others)

else:
    import tensorflow as tf

    def compiled(function: Function) -> Any:
        return tf.function(function, jit_compile=True, autograph=False)

    def compiled_loop(step: Function, variables: Sequence[Any], xla: bool) -> Any:
        """`loop(values, steps, *arguments)` runs `step(at, *arguments)`, which updates variables.

        They start with `values`. It returns their last values, and the sum of the steps' results.
        An XLA program cannot span devices, so training on several does without.
        """

        def loop(values: Any, steps: Any, *arguments: Any) -> Any:
            for variable, value in zip(variables, values, strict=True):
                variable.value.assign(value)
            start = ops.zeros(())
            total = ops.fori_loop(0, steps, lambda at, sum_: sum_ + step(at, *arguments), start)
            return [tf.identity(each.value) for each in variables], total

        return tf.function(loop, jit_compile=xla, autograph=False)

    def value_and_gradient(function: Function, weights: Any, *others: Any) -> Any:
        """Of the first of the function's two results."""
        with tf.GradientTape() as tape:
            tape.watch(weights)
            results = function(weights, *others)
        gradient = tape.gradient(results[0], weights, unconnected_gradients="zero")
        return results, tf.nest.map_structure(tf.convert_to_tensor, gradient)
