package rankloop.scorer.kernels;

/**
 * Cache blocking: working memory for the few rows that go through the whole model together, and
 * stay in cache. Inputs and units lie one after the other, each with its rows side by side: see
 * {@link #at}.
 */
public final class Tile {
  /** Four of the widest vectors. */
  public static final int ROWS = 64;
  /**
   * Where the first whole cache line of a large array of floats begins. The default collector puts
   * one at the start of a page, after a header of four floats.
   */
  public static final int FIRST_LINE = 12;
  /** A kernel may write to this many units past a layer's last. */
  static final int SPARE_UNITS = 5;
  /** The most rows that a kernel takes at once. */
  static final int WIDEST_PANEL = 32;
  /** The most outputs, and the most curves, that a kernel takes at once. */
  static final int WIDEST_BLOCK = 160;
  static final int MOST_CURVES = 12;
  // With a power of two, the same row of every unit would compete for a few sets of the cache.
  private static final int STRIDE = ROWS + 16;

  /** The model's input, then the trees' copies of some of its places. */
  public final float[] inputs;
  /** Each row's category, as {@code [slot][row]}. */
  public final int[][] categories;
  /** Sets of units, for a network's values. With towers, the last keeps one's outputs aside. */
  public final float[][] units;
  public final float[] scores = new float[ROWS];
  /** For the trees, as {@code [word][row]} and {@code [subtree][row]}: see {@link Subtrees}. */
  public final int[] memberships;
  public final int[][] exits;
  /** Scratch, which no step leaves anything in for the next. */
  public final int[] indices = new int[ROWS];
  public final float[] sums;
  final double[] doubles = new double[2 * ROWS];
  final int[][] keys;
  final int[] activeInputs;
  final float[] panel;
  final float[] spreadBias;
  final int[] segments = new int[MOST_CURVES * ROWS];
  final float[] shares = new float[MOST_CURVES * ROWS];
  final float[] sumsByRow;
  final float[] sumsByUnit;
  /** The number of rows in use. */
  public int count;

  /** Makes one for a model with so many places in its input, categorical features, and so on. */
  public Tile(int places, int categoricals, int widestLayer, int unitSets, int membershipWords,
      int subtrees) {
    inputs = new float[at(places)];
    categories = new int[categoricals][ROWS];
    int widest = widestLayer + SPARE_UNITS;
    units = new float[unitSets][at(widest)];
    memberships = new int[membershipWords * ROWS];
    exits = new int[subtrees][ROWS];
    sums = new float[Math.max(ROWS, widest)];
    keys = new int[2 * places][];
    activeInputs = new int[Math.max(widest, places + SPARE_UNITS)];
    panel = new float[Math.max(widest * WIDEST_PANEL, activeInputs.length)];
    spreadBias = new float[widest * WIDEST_PANEL];
    sumsByRow = new float[ROWS * (widest + WIDEST_BLOCK)];
    sumsByUnit = new float[at(widest)];
  }

  /** Returns where the first row's value of a place or a unit lies. */
  public static int at(int place) {
    return place * STRIDE;
  }
}
