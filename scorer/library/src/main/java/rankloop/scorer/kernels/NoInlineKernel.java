package rankloop.scorer.kernels;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import rankloop.scorer.transforms.Scaling;
import rankloop.scorer.transforms.Transform;

/**
 * Calls a kernel through method handles that are no constants, so that it is never inlined.
 *
 * <p>Vector code expands to thousands of nodes. Inlined into a large caller it can use up the
 * compiler's budget, and the rest of its loop then runs on objects, up to seven times as slowly.
 * Whether that happens depends on the order of compiling, so it differs from run to run.
 */
final class NoInlineKernel implements Kernel {
  private final Kernel kernel;
  private final MethodHandle transform = handle(Transformer.class, "apply");
  private final MethodHandle gather = handle(Kernel.class, "gather");
  private final MethodHandle distance = handle(Kernel.class, "distance");
  private final MethodHandle apply = handle(Product.class, "apply");

  NoInlineKernel(Kernel kernel) {
    this.kernel = kernel;
  }

  @Override
  public Product product(float[][] weights, int[] places, boolean relu) {
    return notInlined(kernel.product(weights, places, relu));
  }

  @Override
  public Product product(List<Curve> curves, boolean forEachCandidate) {
    return notInlined(kernel.product(curves, forEachCandidate));
  }

  private Product notInlined(Product product) {
    return (inputs, bias, sums, tile) -> {
      try {
        apply.invokeExact(product, inputs, bias, sums, tile);
      } catch (Throwable e) {
        throw unchecked(e);
      }
    };
  }

  /** The kernel makes its vector transforms with {@link #inSteps}. */
  @Override
  public Transformer transformer(Transform which) {
    return kernel.transformer(which);
  }

  /** Runs the steps in turn. Each is compiled apart, since two loops too can use up the budget. */
  Transformer inSteps(Transformer... steps) {
    return (raw, start, tile, at) -> {
      try {
        for (Transformer step : steps) {
          transform.invokeExact(step, raw, start, tile, at);
        }
      } catch (Throwable e) {
        throw unchecked(e);
      }
    };
  }

  /** It is called too often to pay for a handle, and is too long to be inlined anyway. */
  @Override
  public void scale(Scaling scaling, float[] from, int start, Tile tile, int at, int flags) {
    kernel.scale(scaling, from, start, tile, at, flags);
  }

  /** Likewise for the loops that this calls. */
  @Override
  public void findExits(Subtrees forest, int subtree, Tile tile, int[] exits) {
    kernel.findExits(forest, subtree, tile, exits);
  }

  @Override
  public void gather(float[] table, int[] inTile, float[] shared, float[] to, Tile tile) {
    try {
      gather.invokeExact(kernel, table, inTile, shared, to, tile);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  @Override
  public float distance(float[] point, float[] table, int at, Tile tile) {
    try {
      return (float) distance.invokeExact(kernel, point, table, at, tile);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private static MethodHandle handle(Class<?> type, String name) {
    Method method = Arrays.stream(type.getMethods())
        .filter(each -> each.getName().equals(name)).findAny().orElseThrow();
    try {
      return MethodHandles.lookup().unreflect(method);
    } catch (IllegalAccessException e) {
      throw new AssertionError("the kernel is in this package", e);
    }
  }

  /** A kernel throws no checked exception. */
  private static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return (RuntimeException) thrown;
  }
}
