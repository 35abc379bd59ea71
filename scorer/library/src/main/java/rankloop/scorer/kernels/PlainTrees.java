package rankloop.scorer.kernels;

import static rankloop.scorer.kernels.Tile.ROWS;

import java.util.Arrays;
import rankloop.scorer.transforms.SortedFloats;

/**
 * Tests a subtree's splits in loops that the JIT compiler vectorises by itself. For that they must
 * have one index into whole arrays of ints, so the inputs are first copied to {@link Tile#keys}.
 */
final class PlainTrees {
  private static final int SIGN = Integer.SIZE - 1;

  private PlainTrees() {}

  /**
   * Writes each input as ints of the same order, twice: held to 0 from below, and from above. A
   * threshold is compared with the copy of its own sign, so that the difference cannot overflow.
   */
  static void writeKeys(int[] places, Tile tile) {
    for (int place : places) {
      if (tile.keys[2 * place] == null) {
        tile.keys[2 * place] = new int[ROWS];
        tile.keys[2 * place + 1] = new int[ROWS];
      }
      int[] positive = tile.keys[2 * place];
      int[] negative = tile.keys[2 * place + 1];
      for (int row = 0; row < tile.count; row++) {
        int key = SortedFloats.order(tile.inputs[Tile.at(place) + row]);
        negative[row] = key & key >> SIGN;
        positive[row] = key & ~(key >> SIGN);
      }
    }
  }

  static void findExits(Subtrees forest, int subtree, Tile tile, int[] exits) {
    Arrays.fill(exits, ~forest.closed()[subtree]);
    Subtrees.Splits splits = forest.byThreshold();
    int end = splits.starts()[subtree + 1];
    for (int split = splits.starts()[subtree]; split < end; split += 3) {
      byThreshold(splits, split, end - 1, tile.keys, exits);
    }
    splits = forest.byCategories();
    int[] words = tile.indices;
    for (int split = splits.starts()[subtree]; split < splits.starts()[subtree + 1]; split++) {
      System.arraycopy(tile.memberships, splits.inputs()[split], words, 0, ROWS);
      int shift = (int) splits.operands()[split];
      int left = splits.leftExits()[split];
      for (int row = 0; row < ROWS; row++) {
        exits[row] &= ~(Subtrees.goesRight(shift, words[row]) & left);
      }
    }
  }

  /** Takes three splits, since starting a loop costs as much as running it. The last may repeat. */
  private static void byThreshold(
      Subtrees.Splits splits, int first, int last, int[][] keys, int[] exits) {
    int second = Math.min(first + 1, last);
    int third = Math.min(first + 2, last);
    int t0 = SortedFloats.order(splits.operands()[first]);
    int t1 = SortedFloats.order(splits.operands()[second]);
    int t2 = SortedFloats.order(splits.operands()[third]);
    int[] x0 = keys[splits.inputs()[first] / Tile.at(1) * 2 + (t0 >>> SIGN)];
    int[] x1 = keys[splits.inputs()[second] / Tile.at(1) * 2 + (t1 >>> SIGN)];
    int[] x2 = keys[splits.inputs()[third] / Tile.at(1) * 2 + (t2 >>> SIGN)];
    int left0 = splits.leftExits()[first];
    int left1 = splits.leftExits()[second];
    int left2 = splits.leftExits()[third];
    for (int row = 0; row < ROWS; row++) {
      exits[row] &= ~(t0 - x0[row] >> SIGN & left0 | t1 - x1[row] >> SIGN & left1
          | t2 - x2[row] >> SIGN & left2);
    }
  }
}
