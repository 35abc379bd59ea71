package rankloop.scorer;

import java.util.stream.IntStream;

/**
 * Rows of raw values, one array a feature, in the model's order. An array may be longer than
 * {@code size}.
 *
 * @param numbers where NaN is missing; after the features come the coordinates that are none
 * @param embeddingRows each category as its row in the feature's embedding
 * @param cities the key of each row's city, where null is missing
 */
record Columns(int size, float[][] numbers, int[][] embeddingRows, String[] cities) {

  /** Returns rows whose arrays, but for the cities, are still to be put in. */
  static Columns unfilled(int size, Features features) {
    return new Columns(size, new float[features.numberSlots][],
        new int[features.categorical.size()][], new String[size]);
  }

  /** Returns these rows over and over, until there are {@code count}. */
  Columns repeatedTo(int count) {
    int[] rows = IntStream.range(0, count).map(row -> row % size).toArray();
    var result = new Columns(
        count, new float[numbers.length][], new int[embeddingRows.length][], pickCities(rows));
    for (int slot = 0; slot < numbers.length; slot++) {
      result.numbers[slot] = pickNumbers(slot, rows);
    }
    for (int slot = 0; slot < embeddingRows.length; slot++) {
      result.embeddingRows[slot] = pickEmbeddingRows(slot, rows);
    }
    return result;
  }

  float[] pickNumbers(int slot, int[] rows) {
    float[] picked = new float[rows.length];
    for (int i = 0; i < rows.length; i++) {
      picked[i] = numbers[slot][rows[i]];
    }
    return picked;
  }

  int[] pickEmbeddingRows(int slot, int[] rows) {
    int[] picked = new int[rows.length];
    for (int i = 0; i < rows.length; i++) {
      picked[i] = embeddingRows[slot][rows[i]];
    }
    return picked;
  }

  String[] pickCities(int[] rows) {
    String[] picked = new String[rows.length];
    for (int i = 0; i < rows.length; i++) {
      picked[i] = cities[rows[i]];
    }
    return picked;
  }
}
