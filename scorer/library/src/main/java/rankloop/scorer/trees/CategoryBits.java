package rankloop.scorer.trees;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntSupplier;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Matrices;

/** The splits by one categorical feature. Each has a bit, which is 0 for a row that goes left. */
final class CategoryBits {
  private final int slot;
  // For each category, pairs of a word's place in a tile and its bits. Words of all ones are left
  // out, so this is no larger than the model file's lists.
  private final int[][] pairs;
  private final int[] lengths;
  private int nextBit;

  CategoryBits(int slot, int categories) {
    this.slot = slot;
    pairs = new int[categories][];
    Arrays.fill(pairs, new int[0]);
    lengths = new int[categories];
  }

  /** Adds a split that sends these categories left, and returns the number of its bit. */
  int add(List<Integer> left, IntSupplier newWord, String name) throws InvalidModelException {
    if (nextBit % Integer.SIZE == 0) {
      nextBit = newWord.getAsInt() * Integer.SIZE;
    }
    int word = nextBit / Integer.SIZE * Tile.ROWS;
    for (int category : Matrices.rising(left, pairs.length, name + ": a split's rows")) {
      int length = lengths[category];
      if (length == 0 || pairs[category][length - 2] != word) {
        if (length == pairs[category].length) {
          pairs[category] = Arrays.copyOf(pairs[category], 2 * length + 2);
        }
        pairs[category][length] = word;
        pairs[category][length + 1] = -1;
        lengths[category] += 2;
      }
      pairs[category][lengths[category] - 1] ^= Integer.MIN_VALUE >>> nextBit % Integer.SIZE;
    }
    return nextBit++;
  }

  /** Writes each row's words over {@link Tile#memberships}, which hold all ones. */
  void write(Tile tile) {
    for (int row = 0; row < tile.count; row++) {
      int category = tile.categories[slot][row];
      int[] own = pairs[category];
      for (int at = 0; at < lengths[category]; at += 2) {
        tile.memberships[own[at] + row] = own[at + 1];
      }
    }
  }
}
