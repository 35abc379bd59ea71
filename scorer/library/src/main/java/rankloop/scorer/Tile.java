package rankloop.scorer;

/** Working memory for the few rows that go through the whole model together, and stay in cache. */
final class Tile {
  /** As many as a long has bits, so that the trees can hold a set of rows in one. */
  static final int ROWS = Long.SIZE;

  /** The model's input, place after place: see {@link #at}. */
  final float[] inputs;
  /** Each row's category, as {@code [slot][row]}. */
  final int[][] categories;
  /** Three sets of {@code [row][unit]}: a layer's inputs, its outputs, and a tower's kept aside. */
  final float[][][] units;
  final float[] scores = new float[ROWS];
  /** For the factorisation machine. */
  final float[] sums = new float[ROWS];
  /** For the trees: the rows that meet each condition, and those that reach each node. */
  final long[] conditions;
  final long[] nodes;
  final int[] leaves = new int[ROWS];
  int count;

  Tile(Parts parts) {
    inputs = new float[at(parts.width)];
    categories = new int[parts.features.categorical.size()][ROWS];
    units = new float[3][ROWS][parts.widestLayer()];
    conditions = new long[parts.forest.conditions.size()];
    nodes = new long[parts.forest.mostNodes()];
  }

  /** Returns where in {@link #inputs} the first row's value of a place lies. */
  static int at(int place) {
    return place * ROWS;
  }
}
