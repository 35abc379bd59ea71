package rankloop.scorer.trees;

import java.util.List;
import rankloop.scorer.kernels.Subtrees;

/** One split, as {@link Subtrees} defines it, and the exits on its right as well. */
record Node(
    int subtree, boolean byThreshold, int input, float operand, int leftExits, int rightExits) {

  /** Lays out those of one kind. They come in the order of their subtrees. */
  static Subtrees.Splits layOut(List<Node> all, boolean byThreshold, int subtrees) {
    List<Node> nodes = all.stream().filter(node -> node.byThreshold == byThreshold).toList();
    var splits = Subtrees.Splits.blank(subtrees, nodes.size());
    for (int at = 0; at < nodes.size(); at++) {
      Node node = nodes.get(at);
      splits.starts()[node.subtree + 1]++;
      splits.inputs()[at] = node.input;
      splits.operands()[at] = node.operand;
      splits.leftExits()[at] = node.leftExits;
    }
    for (int subtree = 0; subtree < subtrees; subtree++) {
      splits.starts()[subtree + 1] += splits.starts()[subtree];
    }
    return splits;
  }
}
