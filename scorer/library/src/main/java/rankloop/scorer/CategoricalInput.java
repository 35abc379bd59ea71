package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.HashMap;
import java.util.Map;
import rankloop.proto.CategoricalFeature;

/** Looks up one categorical feature's keys. */
final class CategoricalInput {
  static final int MISSING = 0;
  static final int UNSEEN = 1;
  private static final int RESERVED_ROWS = 2;

  final String name;
  final int place;
  final Embedding embedding;
  private final Map<String, Integer> rowOfKey = new HashMap<>();

  CategoricalInput(CategoricalFeature feature, int place) throws InvalidModelException {
    name = feature.getName();
    this.place = place;
    embedding = new Embedding(feature.getEmbedding(),
        feature.getVocabularyCount() + RESERVED_ROWS, place, "the embedding of " + name);
    for (String key : feature.getVocabularyList()) {
      require(rowOfKey.put(key, rows()) == null, "feature %s: the vocabulary repeats a key", name);
    }
  }

  int width() {
    return embedding.width();
  }

  int rows() {
    return rowOfKey.size() + RESERVED_ROWS;
  }

  /** Returns the embedding's row for a key, where null is a missing value. */
  int row(String key) {
    return key == null ? MISSING : rowOfKey.getOrDefault(key, UNSEEN);
  }
}
