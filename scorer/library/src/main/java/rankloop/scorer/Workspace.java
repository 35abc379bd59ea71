package rankloop.scorer;

/** One call's working memory. Calls reuse it, so that they allocate nothing for a candidate. */
final class Workspace {
  final Tile tile;
  final int capacity;
  /** By slot, for features with a relative value: each row's prepared value, and that one. */
  final float[][] values;
  final float[][] relatives;
  final long[] varietyKeys;

  private final float[][] numbers;
  private final int[][] embeddingRows;
  private final String[] cities;

  Workspace(Parts parts, int capacity) {
    this.capacity = capacity;
    Features features = parts.features;
    tile = new Tile(parts);
    values = new float[features.numeric.size()][];
    relatives = new float[values.length][];
    for (int slot = 0; slot < values.length; slot++) {
      if (features.numeric.get(slot).relative != -1) {
        values[slot] = new float[capacity + Tile.ROWS];
        relatives[slot] = new float[capacity];
      }
    }
    varietyKeys = new long[parts.variety == null ? 0 : capacity];
    numbers = new float[features.numberSlots][];
    embeddingRows = new int[features.categorical.size()][];
    cities = new String[capacity];
  }

  /** Returns room for rows' raw values, which has arrays for these slots at least. */
  Columns columns(int size, int[] numberSlots, int[] categorySlots) {
    for (int slot : numberSlots) {
      numbers[slot] = numbers[slot] == null ? new float[capacity] : numbers[slot];
    }
    for (int slot : categorySlots) {
      embeddingRows[slot] = embeddingRows[slot] == null ? new int[capacity] : embeddingRows[slot];
    }
    return new Columns(size, numbers, embeddingRows, cities);
  }
}
