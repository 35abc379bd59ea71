package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.HashMap;
import java.util.Map;
import rankloop.proto.CategoricalFeature;

/** Turns one categorical feature's keys into inputs of the network. */
final class CategoricalInput {
  static final int MISSING = 0;
  private static final int UNSEEN = 1;
  private static final int RESERVED_ROWS = 2;

  private final String name;
  private final Map<String, Integer> rowOfKey = new HashMap<>();
  private final float[][] dimensions;

  CategoricalInput(CategoricalFeature feature) throws InvalidModelException {
    name = feature.getName();
    dimensions = Matrices.columns(feature.getEmbedding(),
        feature.getVocabularyCount() + RESERVED_ROWS, "the embedding of " + name);
    for (String key : feature.getVocabularyList()) {
      require(rowOfKey.put(key, rowOfKey.size() + RESERVED_ROWS) == null,
          "feature %s: the vocabulary repeats a key", name);
    }
  }

  String name() {
    return name;
  }

  int width() {
    return dimensions.length;
  }

  /** Returns the embedding's row for a key, where null is a missing value. */
  int row(String key) {
    return key == null ? MISSING : rowOfKey.getOrDefault(key, UNSEEN);
  }

  /** Returns the largest magnitude that any of its inputs can have. */
  double limit() {
    double limit = 0;
    for (float[] dimension : dimensions) {
      for (float value : dimension) {
        limit = Math.max(limit, Math.abs(value));
      }
    }
    return limit;
  }

  /** Writes the embeddings of {@code count} rows to {@code tile[at]} and onwards. */
  void write(int[] embeddingRows, int start, int count, float[][] tile, int at) {
    for (int d = 0; d < dimensions.length; d++) {
      float[] dimension = dimensions[d];
      float[] values = tile[at + d];
      for (int row = 0; row < count; row++) {
        values[row] = dimension[embeddingRows[start + row]];
      }
    }
  }
}
