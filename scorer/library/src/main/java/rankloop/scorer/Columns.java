package rankloop.scorer;

/**
 * Rows ready to score, one array a feature, in the model's order. An array may be longer than
 * {@code size}.
 *
 * @param numbers raw values, where NaN is missing
 * @param embeddingRows each category as its row in the feature's embedding
 */
record Columns(int size, float[][] numbers, int[][] embeddingRows) {

  /** Returns these rows over and over, until there are {@code count}. */
  Columns repeatedTo(int count) {
    var result = new Columns(
        count, new float[numbers.length][count], new int[embeddingRows.length][count]);
    for (int row = 0; row < count; row++) {
      for (int i = 0; i < numbers.length; i++) {
        result.numbers[i][row] = numbers[i][row % size];
      }
      for (int i = 0; i < embeddingRows.length; i++) {
        result.embeddingRows[i][row] = embeddingRows[i][row % size];
      }
    }
    return result;
  }
}
