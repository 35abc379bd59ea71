package rankloop.scorer.kernels;

import java.util.List;
import rankloop.scorer.transforms.Scaling;
import rankloop.scorer.transforms.Transform;

/** Plain loops, for a JVM without the Vector API. */
public final class PlainKernel implements Kernel {
  @Override
  public Product product(float[][] weights, int[] places, boolean relu) {
    return PlainProduct.of(weights, places, relu);
  }

  @Override
  public Product product(List<Curve> curves, boolean forEachCandidate) {
    return PlainProduct.of(curves.toArray(Curve[]::new));
  }

  @Override
  public Transformer transformer(Transform transform) {
    return (raw, start, tile, at) -> transform.apply(raw, start, tile.count, tile.inputs, at);
  }

  @Override
  public void scale(Scaling scaling, float[] from, int start, Tile tile, int at, int flags) {
    float[] inputs = tile.inputs;
    for (int row = 0; flags != -1 && row < tile.count; row++) {
      inputs[flags + row] = Float.isNaN(from[start + row]) ? 1 : 0;
    }
    for (int row = 0; row < tile.count; row++) {
      inputs[at + row] = scaling.apply(from[start + row]);
    }
  }

  @Override
  public void gather(float[] table, int[] inTile, float[] shared, float[] to, Tile tile) {
    gather(table, inTile, shared, to, tile, 0, inTile.length);
  }

  /** Does so for the columns from {@code first} to before {@code end}. */
  static void gather(
      float[] table, int[] inTile, float[] shared, float[] to, Tile tile, int first, int end) {
    for (int column = first; column < end; column++) {
      int at = inTile[column];
      float common = shared[column];
      for (int row = 0; row < tile.count; row++) {
        to[at + row] = table[tile.indices[row] + column] + common;
      }
    }
  }

  @Override
  public void beginTrees(int[] places, Tile tile) {
    PlainTrees.writeKeys(places, tile);
  }

  @Override
  public void findExits(Subtrees forest, int subtree, Tile tile, int[] exits) {
    PlainTrees.findExits(forest, subtree, tile, exits);
  }

  @Override
  public float distance(float[] point, float[] table, int at, Tile tile) {
    float sum = 0;
    for (int i = 0; i < point.length; i++) {
      sum += (point[i] - table[at + i]) * (point[i] - table[at + i]);
    }
    return sum;
  }
}
