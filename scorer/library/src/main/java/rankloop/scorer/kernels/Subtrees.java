package rankloop.scorer.kernels;

/**
 * A forest, laid out for V-QuickScorer (Lucchese et al., "Exploiting CPU SIMD Extensions to
 * Speed-up Document Scoring with Tree Ensembles", 2016).
 *
 * <p>A subtree's exits are the bits of an int, from left to right. Every split is tested for every
 * row, and one that sends a row right rules out the exits on its left. The row takes the first exit
 * that remains.
 *
 * @param byThreshold these read {@link Tile#inputs}, and send a row right if the operand less the
 *     input has the sign bit set
 * @param byCategories these read {@link Tile#memberships}, and send a row right if the word,
 *     shifted left by the operand, has the sign bit set
 * @param closed for each subtree, the exits that are ruled out from the start
 */
public record Subtrees(Splits byThreshold, Splits byCategories, int[] closed) {
  public static final int MAX_EXITS = Integer.SIZE;

  /**
   * The splits of one kind, a subtree's after another's.
   *
   * @param starts where each subtree's begin, and where the last one's end
   * @param inputs where in the tile each reads its first row
   */
  public record Splits(int[] starts, int[] inputs, float[] operands, int[] leftExits) {
    /** Returns room for so many. */
    public static Splits blank(int subtrees, int splits) {
      return new Splits(new int[subtrees + 1], new int[splits], new float[splits], new int[splits]);
    }
  }

  /** Returns -1 if a split by a threshold sends a row right, and else 0. */
  public static int goesRight(float threshold, float input) {
    return Float.floatToRawIntBits(threshold - input) >> Integer.SIZE - 1;
  }

  /** Likewise for a split by categories. */
  public static int goesRight(int shift, int word) {
    return word << shift >> Integer.SIZE - 1;
  }
}
