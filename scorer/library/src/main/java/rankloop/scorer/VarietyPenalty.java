package rankloop.scorer;

import java.util.Arrays;
import rankloop.proto.Variety;

/** Lowers a row's score for each better row of the same kind in its search. */
final class VarietyPenalty {
  /** The slot of the category that says which rows are of a kind. */
  final int slot;
  private final float penalty;

  VarietyPenalty(Variety variety, Features features) throws InvalidModelException {
    slot = Matrices.index(variety.getFeature(), features.categorical.size(), "variety's feature");
    penalty = variety.getPenalty();
    Matrices.requireNoOverflow("variety's penalty", Math.abs((double) penalty) * Integer.MAX_VALUE);
  }

  void apply(float[] scores, int[] kinds, int[] sizes, long[] keys) {
    int start = 0;
    for (int size : sizes) {
      int end = start + size;
      for (int row = start; row < end; row++) {
        keys[row] = key(kinds[row], scores[row]);
      }
      Arrays.sort(keys, start, end);
      for (int row = start; row < end; row++) {
        if (kinds[row] > CategoricalInput.UNSEEN) {
          int better = firstAbove(keys, start, end, key(kinds[row], Float.POSITIVE_INFINITY))
              - firstAbove(keys, start, end, key(kinds[row], scores[row]));
          scores[row] -= penalty * better;
        }
      }
      start = end;
    }
  }

  /** Keys sort by kind, then by score. */
  private static long key(int kind, float score) {
    return ((long) kind << 32) + SortedFloats.order(score);
  }

  private static int firstAbove(long[] keys, int start, int end, long key) {
    int low = start;
    int high = end;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (keys[middle] <= key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
