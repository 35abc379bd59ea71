package rankloop.scorer.kernels;

import java.util.List;
import rankloop.scorer.transforms.Scaling;
import rankloop.scorer.transforms.Transform;

/**
 * The loops in which nearly all the time goes. Each treats a row alike wherever it lies in a tile,
 * and gives the same bits before and after compilation, so equal rows tie exactly. A loop may run
 * on past a tile's last row, where values mean nothing.
 */
public interface Kernel {
  /** One layer's weights, laid out for a kernel. */
  interface Product {
    /**
     * Writes the weighted inputs and the bias to the sums, or if the bias is null, adds to what the
     * sums hold. Inputs and sums are laid out as a {@link Tile} says.
     */
    void apply(float[] inputs, float[] bias, float[] sums, Tile tile);
  }

  /** One feature's transform. Every kernel gives the bits that {@link Transform} itself does. */
  interface Transformer {
    /** Transforms the tile's rows into its input. {@code raw} has room for a whole tile's. */
    void apply(float[] raw, int start, Tile tile, int at);
  }

  /** Returns the one that uses the Vector API if the JVM has it and runs it well. */
  static Kernel best() {
    try {
      // By name: it is compiled apart, and cannot be linked without the module.
      Class.forName("jdk.incubator.vector.FloatVector");
      Class<?> vectors = Class.forName(Kernel.class.getPackageName() + ".VectorKernel");
      return (Kernel) vectors.getDeclaredMethod("createIfFast").invoke(null);
    } catch (ReflectiveOperationException | LinkageError e) {
      return new PlainKernel();
    }
  }

  /**
   * Lays out a layer's weights.
   *
   * @param weights as {@code [output][input]}
   * @param places where each input is read from
   * @param relu whether the inputs go through the ReLU first
   */
  Product product(float[][] weights, int[] places, boolean relu);

  /**
   * Lays out one or more curves. Their product only adds, so it takes no bias.
   *
   * @param forEachCandidate whether it runs often enough that speed is worth megabytes of padding
   */
  Product product(List<Curve> curves, boolean forEachCandidate);

  Transformer transformer(Transform transform);

  /** Scales the tile's rows. Unless {@code flags} is -1, it gets 1 for NaN and else 0. */
  void scale(Scaling scaling, float[] from, int start, Tile tile, int at, int flags);

  /**
   * Writes each row's floats of a table, plus the shared ones. Its offset is in {@link
   * Tile#indices}, and {@code inTile} says where each column's first row goes.
   */
  void gather(float[] table, int[] inTile, float[] shared, float[] to, Tile tile);

  /** Does what {@link #findExits} needs once a tile, given the places that splits read. */
  default void beginTrees(int[] places, Tile tile) {}

  /** Writes the exits that no split rules out for each row, to one of {@link Tile#exits}. */
  void findExits(Subtrees forest, int subtree, Tile tile, int[] exits);

  /** Returns the squared distance from a point to the one that lies at {@code at} in a table. */
  float distance(float[] point, float[] table, int at, Tile tile);
}
