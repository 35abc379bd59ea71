package rankloop.scorer.trees;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import rankloop.proto.Split;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.kernels.Subtrees;
import rankloop.scorer.kernels.Tile;

/** Checks that splits make a tree, and cuts it into {@link Subtrees} of at most 32 exits. */
final class Partition {
  private final List<Split> splits;
  private final String name;
  // For each split: the exits below it in its subtree, whether it is that one's root, and where in
  // which subtree it lies.
  private final int[] sizes;
  private final boolean[] cut;
  private final int[] subtreeOf;
  private final int[] firstExit;
  private final List<int[]> exits = new ArrayList<>();

  Partition(List<Split> splits, String name) throws InvalidModelException {
    this.splits = splits;
    this.name = name;
    sizes = new int[splits.size()];
    cut = new boolean[sizes.length];
    subtreeOf = new int[sizes.length];
    firstExit = new int[sizes.length];
    check();
    cutFromTheLeavesUp();
    exits.add(splits.isEmpty() ? new int[] {-1} : new int[sizes[0]]);
    for (int at = 0; at < sizes.length; at++) {
      Split split = splits.get(at);
      place(split.getLeft(), subtreeOf[at], firstExit[at]);
      place(split.getRight(), subtreeOf[at], firstExit[at] + size(split.getLeft()));
    }
  }

  /** Returns, for each subtree and each of its exits, a later subtree's number or -1 - leaf. */
  int[][] exits() {
    return exits.toArray(int[][]::new);
  }

  /** Returns the splits in the order of their subtrees, the root's of which is {@code first}. */
  List<Node> nodes(int first, SplitInputs inputs) throws InvalidModelException {
    List<Node> nodes = new ArrayList<>();
    for (int at = 0; at < sizes.length; at++) {
      Split split = splits.get(at);
      int subtree = first + subtreeOf[at];
      int left = bits(firstExit[at], size(split.getLeft()));
      int right = bits(firstExit[at] + size(split.getLeft()), size(split.getRight()));
      if (split.hasThreshold()) {
        nodes.add(new Node(subtree, true, Tile.at(inputs.placeOf(split.getThreshold(), name)),
            SplitInputs.threshold(split.getThreshold()), left, right));
      } else {
        int bit = inputs.bitOf(split.getMembership(), name);
        nodes.add(new Node(
            subtree, false, bit / Integer.SIZE * Tile.ROWS, bit % Integer.SIZE, left, right));
      }
    }
    nodes.sort(Comparator.comparingInt(Node::subtree));
    return nodes;
  }

  /** As many children as there are nodes but the root, each later and none twice, make a tree. */
  private void check() throws InvalidModelException {
    int count = splits.size();
    boolean[] taken = new boolean[2 * count + 1];
    for (int at = 0; at < count; at++) {
      Split split = splits.get(at);
      require(split.hasThreshold() || split.hasMembership(),
          "%s: a split has no test that this scorer knows", name);
      for (int child : new int[] {split.getLeft(), split.getRight()}) {
        require(child < 0 ? -1 - child <= count : child > at && child < count,
            "%s: split %d has the child %d, which is no later split and no leaf", name, at, child);
        int node = child < 0 ? count - 1 - child : child;
        require(!taken[node], "%s: the child %d has two parents", name, child);
        taken[node] = true;
      }
    }
  }

  /** Cutting off the larger child leaves every subtree but the root's at least half full. */
  private void cutFromTheLeavesUp() {
    for (int at = sizes.length - 1; at >= 0; at--) {
      int left = splits.get(at).getLeft();
      int right = splits.get(at).getRight();
      while (size(left) + size(right) > Subtrees.MAX_EXITS) {
        cut[size(left) > size(right) ? left : right] = true;
      }
      sizes[at] = size(left) + size(right);
    }
  }

  private void place(int child, int subtree, int exit) {
    if (child < 0) {
      exits.get(subtree)[exit] = child;
    } else if (cut[child]) {
      subtreeOf[child] = exits.size();
      exits.get(subtree)[exit] = exits.size();
      exits.add(new int[sizes[child]]);
    } else {
      subtreeOf[child] = subtree;
      firstExit[child] = exit;
    }
  }

  /** Returns how many of its parent's exits a child takes. */
  private int size(int child) {
    return child < 0 || cut[child] ? 1 : sizes[child];
  }

  private static int bits(int first, int count) {
    return (1 << count) - 1 << first;
  }
}
