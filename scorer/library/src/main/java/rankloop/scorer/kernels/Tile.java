package rankloop.scorer.kernels;

/**
 * Cache blocking: working memory for the few rows that go through the whole model together, and
 * stay in cache. Inputs and units lie one after the other, each with its rows side by side: see
 * {@link #at}.
 */
public final class Tile {
  /** As many as a long has bits, so that the trees can hold a set of rows in one. */
  public static final int ROWS = Long.SIZE;
  /** A kernel may write to this many units past a layer's last. */
  static final int SPARE_UNITS = 5;
  /** The most rows that a kernel takes at once. */
  static final int WIDEST_PANEL = 32;
  /** The cache lines of a listing's partial sums that are fetched ahead: those of 128 units. */
  public static final int MOST_LINES = 9;
  /** The longs that hold one leaf number of 16 bits for each row. */
  public static final int LEAF_PACKS = ROWS * Short.SIZE / Long.SIZE;
  // With a power of two, the same row of every unit would compete for a few sets of the cache.
  private static final int STRIDE = ROWS + 16;

  /** The model's input. */
  public final float[] inputs;
  /** Each row's category, as {@code [slot][row]}. */
  public final int[][] categories;
  /** Sets of units, for a network's values. With towers, the last keeps one's outputs aside. */
  public final float[][] units;
  public final float[] scores = new float[ROWS];
  /** For the trees: the rows that meet each condition, those that reach each node, and leaves. */
  public final long[] conditions;
  public final long[] nodes;
  public final long[] packedLeaves = new long[LEAF_PACKS];
  /** Scratch, which no step leaves anything in for the next. */
  public final int[] indices = new int[ROWS];
  public final int[] lines = new int[ROWS * MOST_LINES];
  public final float[] sums;
  final int[] activeInputs;
  final float[] panel;
  final float[] spreadBias;
  /** The number of rows in use. */
  public int count;

  /** Makes one for a model with so many places in its input, categorical features, and so on. */
  public Tile(int places, int categoricals, int widestLayer, int unitSets, int splitConditions,
      int treeNodes) {
    inputs = new float[at(places)];
    categories = new int[categoricals][ROWS];
    int widest = widestLayer + SPARE_UNITS;
    units = new float[unitSets][at(widest)];
    conditions = new long[splitConditions];
    nodes = new long[treeNodes];
    sums = new float[Math.max(ROWS, widest)];
    activeInputs = new int[widest];
    panel = new float[widest * WIDEST_PANEL];
    spreadBias = new float[widest * WIDEST_PANEL];
  }

  /** Returns where the first row's value of a place or a unit lies. */
  public static int at(int place) {
    return place * STRIDE;
  }
}
