package rankloop.scorer;

/**
 * Working memory for the few rows that go through the whole model together, and stay in cache.
 * Inputs and units lie one after the other, each with its rows side by side: see {@link #at}.
 */
final class Tile {
  /** As many as a long has bits, so that the trees can hold a set of rows in one. */
  static final int ROWS = Long.SIZE;
  /** A kernel may write to this many units past a layer's last. */
  static final int SPARE_UNITS = 5;
  /** The most rows that a kernel takes at once. */
  static final int WIDEST_PANEL = 32;
  /** The cache lines of a listing's share that are fetched ahead: those of 128 units. */
  static final int MOST_LINES = 9;
  // With a power of two, the same row of every unit would compete for a few sets of the cache.
  private static final int STRIDE = ROWS + 16;

  /** The model's input. */
  final float[] inputs;
  /** Each row's category, as {@code [slot][row]}. */
  final int[][] categories;
  /** A layer's inputs, its outputs, and a tower's outputs kept aside. */
  final float[][] units;
  final float[] scores = new float[ROWS];
  /** For the trees: the rows that meet each condition, those that reach each node, and leaves. */
  final long[] conditions;
  final long[] nodes;
  final long[] packedLeaves = new long[DecisionTree.PACKS];
  /** Scratch, which no step leaves anything in for the next. */
  final int[] indices = new int[ROWS];
  final int[] lines = new int[ROWS * MOST_LINES];
  final float[] sums;
  final int[] activeInputs;
  final float[] panel;
  final float[] spreadBias;
  int count;

  Tile(Parts parts) {
    inputs = new float[at(parts.width)];
    categories = new int[parts.features.categorical.size()][ROWS];
    int widest = parts.widestLayer() + SPARE_UNITS;
    units = new float[parts.hasTowers ? 3 : 2][at(widest)];
    conditions = new long[parts.forest.conditions.size()];
    nodes = new long[parts.forest.mostNodes()];
    sums = new float[Math.max(ROWS, widest)];
    activeInputs = new int[widest];
    panel = new float[widest * WIDEST_PANEL];
    spreadBias = new float[widest * WIDEST_PANEL];
  }

  /** Returns where the first row's value of a place or a unit lies. */
  static int at(int place) {
    return place * STRIDE;
  }
}
