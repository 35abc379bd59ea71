"""The three things that `keras.ops` leaves to the back end: compiling, gradients and chance."""

from collections.abc import Callable
from typing import Any

import keras

if keras.backend.backend() == "jax":
    import jax

    def uniform(shape: Any, seed: Any) -> Any:
        return jax.random.uniform(seed.astype("uint32"), shape)

    def compiled(function: Callable[..., Any], fused: bool = True) -> Any:
        return jax.jit(function)

    def with_gradient(function: Callable[..., Any], weights: Any, *others: Any) -> Any:
        return jax.value_and_grad(function)(weights, *others)

else:
    import tensorflow as tf

    def uniform(shape: Any, seed: Any) -> Any:
        """Between 0 and 1. The seed is two int32."""
        return tf.random.stateless_uniform(shape, seed)

    def compiled(function: Callable[..., Any], fused: bool = True) -> Any:
        """Fused means by XLA, whose programs cannot span devices."""
        return tf.function(function, jit_compile=fused, autograph=False)

    def with_gradient(function: Callable[..., Any], weights: Any, *others: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            value = function(weights, *others)
        gradient = tape.gradient(value, weights, unconnected_gradients="zero")
        return value, tf.nest.map_structure(tf.convert_to_tensor, gradient)
