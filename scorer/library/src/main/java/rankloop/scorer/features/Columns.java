package rankloop.scorer.features;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Rows of raw values, one array a feature, in the model's order. An array may be longer than
 * {@code size}.
 *
 * @param numbers where NaN is missing; after the features come the columns that are only read
 * @param embeddingRows each category as its row in the feature's embedding
 * @param cities the key of each row's city, where null is missing
 */
public record Columns(int size, float[][] numbers, int[][] embeddingRows, String[] cities) {

  public static Columns blank(int size, Features features) {
    return new Columns(size, new float[features.numberSlots][size],
        new int[features.categorical.size()][size], new String[size]);
  }

  /** Returns room for the cities and for some slots. The other slots have no array. */
  public static Columns blank(int size, Features features, int[] numberSlots, int[] categorySlots) {
    var result = new Columns(size, new float[features.numberSlots][],
        new int[features.categorical.size()][], new String[size]);
    Arrays.stream(numberSlots).forEach(slot -> result.numbers[slot] = new float[size]);
    Arrays.stream(categorySlots).forEach(slot -> result.embeddingRows[slot] = new int[size]);
    return result;
  }

  /** Copies rows in, from row {@code first} on, to each slot that has an array. Not cities. */
  public void put(int first, Columns rows) {
    for (int slot = 0; slot < numbers.length; slot++) {
      if (numbers[slot] != null) {
        System.arraycopy(rows.numbers[slot], 0, numbers[slot], first, rows.size);
      }
    }
    for (int slot = 0; slot < embeddingRows.length; slot++) {
      if (embeddingRows[slot] != null) {
        System.arraycopy(rows.embeddingRows[slot], 0, embeddingRows[slot], first, rows.size);
      }
    }
  }

  /** Returns a copy of these rows, over and over until there are {@code count}. */
  public Columns repeatedTo(int count) {
    int[] rows = IntStream.range(0, count).map(row -> row % size).toArray();
    var result = new Columns(count, new float[numbers.length][count],
        new int[embeddingRows.length][count], new String[count]);
    for (int slot = 0; slot < numbers.length; slot++) {
      pick(numbers[slot], rows, result.numbers[slot]);
    }
    for (int slot = 0; slot < embeddingRows.length; slot++) {
      pick(embeddingRows[slot], rows, result.embeddingRows[slot]);
    }
    pick(cities, rows, result.cities);
    return result;
  }

  /** Sets {@code to[i] = from[rows[i]]}, as its two overloads do. */
  public static void pick(float[] from, int[] rows, float[] to) {
    for (int i = 0; i < rows.length; i++) {
      to[i] = from[rows[i]];
    }
  }

  public static void pick(int[] from, int[] rows, int[] to) {
    for (int i = 0; i < rows.length; i++) {
      to[i] = from[rows[i]];
    }
  }

  public static void pick(String[] from, int[] rows, String[] to) {
    for (int i = 0; i < rows.length; i++) {
      to[i] = from[rows[i]];
    }
  }
}
