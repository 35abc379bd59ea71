package rankloop.scorer.trees;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import rankloop.scorer.features.Scope;
import rankloop.scorer.kernels.Subtrees;
import rankloop.scorer.kernels.Subtrees.Splits;
import rankloop.scorer.kernels.Tile;

/**
 * A forest's splits, parted by scope. Those by the search's own values are decided once a request,
 * and candidates are spared both them and the branches that they close.
 */
public final class PrunedForest {
  private final SplitInputs inputs;
  private final Node[] ofSearch;
  private final Subtrees ofRows;

  /** Takes the scope of each place in the input, and of each categorical feature. */
  public PrunedForest(Forest forest, Scope[] places, Scope[] categories) {
    inputs = forest.inputs;
    Map<Boolean, List<Node>> parted = forest.nodes.stream().collect(Collectors.partitioningBy(
        node -> (node.byThreshold() ? places[inputs.sourceAt(node.input())]
            : categories[inputs.slotAt(node.input())]) == Scope.SEARCH));
    ofSearch = parted.get(true).toArray(Node[]::new);
    ofRows = forest.layOut(parted.get(false));
  }

  /**
   * Returns the splits that are left for the search in the tile's first row.
   *
   * @param room from {@link Forest#newRoom}; it may be what is returned
   */
  public Subtrees prune(Tile tile, Subtrees room) {
    if (ofSearch.length == 0) {
      return ofRows;
    }
    inputs.write(tile);
    Arrays.fill(room.closed(), 0);
    for (Node node : ofSearch) {
      int right = node.byThreshold()
          ? Subtrees.goesRight(node.operand(), tile.inputs[node.input()])
          : Subtrees.goesRight((int) node.operand(), tile.memberships[node.input()]);
      room.closed()[node.subtree()] |= right & node.leftExits() | ~right & node.rightExits();
    }
    keepOpen(ofRows.byThreshold(), room.closed(), room.byThreshold());
    keepOpen(ofRows.byCategories(), room.closed(), room.byCategories());
    return room;
  }

  /** It copies every split, and moves on only past an open one: a branch would be guessed wrong. */
  private static void keepOpen(Splits all, int[] closed, Splits open) {
    int kept = 0;
    for (int subtree = 0; subtree < closed.length; subtree++) {
      for (int at = all.starts()[subtree], end = all.starts()[subtree + 1]; at < end; at++) {
        int left = all.leftExits()[at] & ~closed[subtree];
        open.inputs()[kept] = all.inputs()[at];
        open.operands()[kept] = all.operands()[at];
        open.leftExits()[kept] = left;
        kept += (left | -left) >>> Integer.SIZE - 1;
      }
      open.starts()[subtree + 1] = kept;
    }
  }
}
