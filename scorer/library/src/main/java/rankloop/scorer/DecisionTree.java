package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import rankloop.proto.Split;
import rankloop.proto.Tree;

/** One tree. A tile's rows go down it together, as sets of bits, so that no split is a branch. */
final class DecisionTree {
  static final int MAX_LEAVES = 65_536;

  /** It has no width if the leaves have values. */
  final Embedding embedding;

  private final float[] values;
  // For each split: its condition, and its children as nodes. The leaves follow the splits.
  private final int[] conditions;
  private final int[] lefts;
  private final int[] rights;

  DecisionTree(Tree tree, Conditions tests, int place, String name) throws InvalidModelException {
    int splits = tree.getSplitsCount();
    require(splits < MAX_LEAVES, "%s: more than the limit of %d leaves", name, MAX_LEAVES);
    embedding = new Embedding(tree.getEmbedding(), splits + 1, place, name + ": the embedding");
    values = Matrices.finite(tree.getValuesList(), name + ": a leaf's value");
    require(values.length == (embedding.width() > 0 ? 0 : splits + 1),
        "%s: expected an embedding or else %d values, found %d values",
        name, splits + 1, values.length);
    conditions = new int[splits];
    lefts = new int[splits];
    rights = new int[splits];
    boolean[] taken = new boolean[nodes()];
    for (int i = 0; i < splits; i++) {
      Split split = tree.getSplits(i);
      conditions[i] = tests.indexOf(split);
      lefts[i] = child(split.getLeft(), i, taken, name);
      rights[i] = child(split.getRight(), i, taken, name);
    }
  }

  int nodes() {
    return 2 * conditions.length + 1;
  }

  /** Returns the largest magnitude that it can add to a score. */
  double limit() {
    return Matrices.largest(values);
  }

  /** Adds the leaves' values to the scores, or writes their embeddings to the input. */
  void apply(Tile tile) {
    long[] reached = tile.nodes;
    reached[0] = -1L >>> (Long.SIZE - tile.count);
    for (int split = 0; split < conditions.length; split++) {
      long here = reached[split];
      long left = here & tile.conditions[conditions[split]];
      reached[lefts[split]] = left;
      reached[rights[split]] = here ^ left;
    }
    for (int leaf = 0; leaf <= conditions.length; leaf++) {
      for (long rows = reached[conditions.length + leaf]; rows != 0; rows &= rows - 1) {
        tile.leaves[Long.numberOfTrailingZeros(rows)] = leaf;
      }
    }
    if (values.length == 0) {
      embedding.write(tile.leaves, tile);
      return;
    }
    for (int row = 0; row < tile.count; row++) {
      tile.scores[row] += values[tile.leaves[row]];
    }
  }

  /** As many children as there are nodes but the root, each later and none twice, make a tree. */
  private int child(int child, int parent, boolean[] taken, String name)
      throws InvalidModelException {
    int splits = conditions.length;
    require(child < 0 ? -1 - child <= splits : child > parent && child < splits,
        "%s: split %d has the child %d, which is no later split and no leaf", name, parent, child);
    int node = child < 0 ? splits - 1 - child : child;
    require(!taken[node], "%s: the child %d has two parents", name, child);
    taken[node] = true;
    return node;
  }
}
