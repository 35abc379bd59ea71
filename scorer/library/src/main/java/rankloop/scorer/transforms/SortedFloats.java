package rankloop.scorer.transforms;

/** Rising floats, searched without a branch: on real values, half would be guessed wrong. */
public final class SortedFloats {
  public final float[] values;

  private final long[] keys;

  /** Takes at least one value, and no NaN. */
  public SortedFloats(float[] values) {
    this.values = values;
    keys = new long[values.length];
    for (int i = 0; i < keys.length; i++) {
      keys[i] = order(values[i]);
    }
  }

  /** Returns how many of the floats are strictly below the value. */
  public int countBelow(float value) {
    long key = order(value);
    int low = 0;
    for (int length = keys.length; length > 1; length -= length >> 1) {
      low += length >> 1 & (int) (keys[low + (length >> 1) - 1] - key >> 63);
    }
    return low + (int) (keys[low] - key >>> 63);
  }

  /** Maps floats to ints of the same order. Adding zero makes the two zeros one. */
  public static int order(float value) {
    int bits = Float.floatToRawIntBits(value + 0f);
    return bits ^ bits >> 31 & Integer.MAX_VALUE;
  }
}
