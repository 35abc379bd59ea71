package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import java.util.List;
import rankloop.proto.Tree;

/** A model's trees, of which there may be none. */
final class Forest {
  static final int MAX_TREES = 100_000;

  final Conditions conditions;
  /** The place after the last of the leaves' embeddings. */
  final int end;
  private final DecisionTree[] trees;

  Forest(List<Tree> messages, Features features, int place) throws InvalidModelException {
    require(messages.size() <= MAX_TREES, "more than the limit of %d trees", MAX_TREES);
    conditions = new Conditions(messages, features);
    trees = new DecisionTree[messages.size()];
    int next = place;
    for (int i = 0; i < trees.length; i++) {
      trees[i] = new DecisionTree(messages.get(i), conditions, next, "tree " + (i + 1));
      next = Features.withinLimit(next + trees[i].embedding.width());
    }
    end = next;
  }

  int mostNodes() {
    return Arrays.stream(trees).mapToInt(DecisionTree::nodes).max().orElse(0);
  }

  /** Writes the largest magnitude that each place of the leaves' embeddings can have. */
  void writeLimits(double[] limits) {
    for (DecisionTree tree : trees) {
      tree.embedding.writeLimits(limits);
    }
  }

  /** Returns the largest magnitude that it can add to a score. */
  double limit() {
    return Arrays.stream(trees).mapToDouble(DecisionTree::limit).sum();
  }

  void apply(Tile tile) {
    conditions.evaluate(tile);
    for (DecisionTree tree : trees) {
      tree.apply(tile);
    }
  }
}
