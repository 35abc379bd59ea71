package rankloop.scorer.trees;

import static java.lang.Integer.numberOfTrailingZeros;
import static rankloop.scorer.modelfile.Checks.require;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import rankloop.proto.Tree;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.features.Embedding;
import rankloop.scorer.features.Features;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Subtrees;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Checks;

/** A model's trees, of which there may be none. */
public final class Forest {
  static final int MAX_TREES = 100_000;
  static final int MAX_LEAVES = 1 << 16;
  // So many trees' values are added in one pass over the scores.
  private static final int GROUP = 4;

  public final SplitInputs inputs;
  /** The place after the last of the leaves' embeddings. */
  public final int end;
  final List<Node> nodes = new ArrayList<>();

  private final Kernel kernel;
  private final int[] tested;
  private int subtrees;
  private final DecisionTree[] trees;

  /** Reads the trees. Their leaf embeddings take the input's places from {@code place} on. */
  public Forest(List<Tree> messages, Features features, Kernel kernel, int place)
      throws InvalidModelException {
    require(messages.size() <= MAX_TREES, "more than the limit of %d trees", MAX_TREES);
    this.kernel = kernel;
    var embeddings = new Embedding[messages.size()];
    int next = place;
    for (int i = 0; i < embeddings.length; i++) {
      int leaves = messages.get(i).getSplitsCount() + 1;
      require(leaves <= MAX_LEAVES, "%s: more than the limit of %d leaves", name(i), MAX_LEAVES);
      embeddings[i] =
          new Embedding(messages.get(i).getEmbedding(), leaves, next, name(i) + ": the embedding");
      next = Checks.inputWidth(next + embeddings[i].width());
    }
    end = next;
    inputs = new SplitInputs(features, end);
    trees = new DecisionTree[messages.size()];
    for (int i = 0; i < trees.length; i++) {
      var partition = new Partition(messages.get(i).getSplitsList(), name(i));
      nodes.addAll(partition.nodes(subtrees, inputs));
      trees[i] = new DecisionTree(messages.get(i), partition.exits(), embeddings[i], name(i));
      subtrees += trees[i].subtrees();
    }
    tested = nodes.stream().filter(Node::byThreshold).mapToInt(node -> node.input() / Tile.at(1))
        .distinct().sorted().toArray();
  }

  /** Returns for how many subtrees it needs room in {@link Tile#exits}. */
  public int subtreesAtOnce() {
    return Arrays.stream(trees).mapToInt(DecisionTree::subtrees).reduce(GROUP, Math::max);
  }

  public int splits() {
    return nodes.size();
  }

  /** Returns working memory that holds any part of it. */
  public Subtrees newRoom() {
    return layOut(nodes);
  }

  /** Writes the largest magnitude that each place of the leaves' embeddings can have. */
  public void writeBounds(double[] bounds) {
    for (DecisionTree tree : trees) {
      tree.embedding.writeBounds(bounds);
    }
  }

  /** Returns the largest magnitude that it can add to a score. */
  public double bound() {
    return Arrays.stream(trees).mapToDouble(DecisionTree::bound).sum();
  }

  /** Adds each tree's leaf value to the tile's scores, or writes its leaf embedding. */
  public void apply(Subtrees splits, Tile tile) {
    inputs.write(tile);
    kernel.beginTrees(tested, tile);
    for (int tree = 0, subtree = 0; tree < trees.length; ) {
      boolean grouped = startsGroup(tree);
      int count = grouped ? GROUP : trees[tree].subtrees();
      for (int i = 0; i < count; i++) {
        kernel.findExits(splits, subtree++, tile, tile.exits[i]);
      }
      if (grouped) {
        addGroup(tree, tile.exits, tile.scores, tile.count);
      } else {
        trees[tree].apply(tile);
      }
      tree += grouped ? GROUP : 1;
    }
  }

  Subtrees layOut(List<Node> some) {
    return new Subtrees(
        Node.layOut(some, true, subtrees), Node.layOut(some, false, subtrees), new int[subtrees]);
  }

  private boolean startsGroup(int first) {
    for (int tree = first; tree < first + GROUP; tree++) {
      if (tree == trees.length || trees[tree].valueOfExit == null) {
        return false;
      }
    }
    return true;
  }

  private void addGroup(int first, int[][] exits, float[] scores, int count) {
    float[] a = trees[first].valueOfExit;
    float[] b = trees[first + 1].valueOfExit;
    float[] c = trees[first + 2].valueOfExit;
    float[] d = trees[first + 3].valueOfExit;
    for (int row = 0; row < count; row++) {
      scores[row] = scores[row] + a[numberOfTrailingZeros(exits[0][row])]
          + b[numberOfTrailingZeros(exits[1][row])] + c[numberOfTrailingZeros(exits[2][row])]
          + d[numberOfTrailingZeros(exits[3][row])];
    }
  }

  private static String name(int tree) {
    return "tree " + (tree + 1);
  }
}
