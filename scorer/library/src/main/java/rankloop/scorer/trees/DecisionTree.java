package rankloop.scorer.trees;

import static rankloop.scorer.modelfile.Checks.require;

import rankloop.proto.Tree;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.features.Embedding;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Matrices;

/** One tree's leaves, and the way to them from the exits of its subtrees. */
final class DecisionTree {
  /** It has no width if the leaves have values. */
  final Embedding embedding;
  /** Null unless the tree is one subtree, and has values. */
  final float[] valueOfExit;

  private final int[][] exits;
  private final float[] values;

  /** Takes, for each subtree and each of its exits, a later subtree's number or -1 - leaf. */
  DecisionTree(Tree tree, int[][] exits, Embedding embedding, String name)
      throws InvalidModelException {
    this.exits = exits;
    this.embedding = embedding;
    int leaves = tree.getSplitsCount() + 1;
    values = Matrices.finite(tree.getValuesList(), name + ": a leaf's value");
    require(values.length == (embedding.width() > 0 ? 0 : leaves),
        "%s: expected an embedding or else %d values, found %d values",
        name, leaves, values.length);
    valueOfExit = exits.length == 1 && values.length > 0 ? new float[leaves] : null;
    for (int exit = 0; valueOfExit != null && exit < leaves; exit++) {
      valueOfExit[exit] = values[-1 - exits[0][exit]];
    }
  }

  int subtrees() {
    return exits.length;
  }

  /** Returns the largest magnitude that it can add to a score. */
  double bound() {
    return Matrices.largest(values);
  }

  /** From {@link Tile#exits}, adds the leaves' values to the scores or writes their embeddings. */
  void apply(Tile tile) {
    for (int row = 0; row < tile.count; row++) {
      int next = 0;
      while (next >= 0) {
        next = exits[next][Integer.numberOfTrailingZeros(tile.exits[next][row])];
      }
      tile.indices[row] = -1 - next;
      tile.scores[row] += values.length == 0 ? 0 : values[-1 - next];
    }
    embedding.write(tile.indices, tile);
  }
}
