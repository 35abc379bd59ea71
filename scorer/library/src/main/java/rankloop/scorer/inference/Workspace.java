package rankloop.scorer.inference;

import rankloop.scorer.features.Columns;
import rankloop.scorer.features.Features;
import rankloop.scorer.kernels.Subtrees;
import rankloop.scorer.kernels.Tile;

/** One call's working memory. Calls reuse it, so that they allocate nothing for a candidate. */
public final class Workspace {
  final Tile tile;
  final int capacity;
  final Subtrees splits;
  /** By slot, for features with a relative value: each row's. */
  final float[][] relatives;
  final long[] diversityKeys;

  private final float[][] numbers;
  private final int[][] embeddingRows;
  private final String[] cities;

  Workspace(LoadedModel model, int capacity) {
    this.capacity = capacity;
    Features features = model.features;
    tile = model.newTile();
    splits = model.forest.newRoom();
    relatives = new float[features.numeric.size()][];
    for (int slot = 0; slot < relatives.length; slot++) {
      if (features.numeric.get(slot).relative != -1) {
        relatives[slot] = new float[capacity];
      }
    }
    diversityKeys = new long[model.diversity == null ? 0 : capacity];
    numbers = new float[features.numberSlots][];
    embeddingRows = new int[features.categorical.size()][];
    cities = new String[capacity];
  }

  /** Returns room for rows' raw values, which has arrays for these slots at least. */
  public Columns columns(int size, int[] numberSlots, int[] categorySlots) {
    for (int slot : numberSlots) {
      numbers[slot] = numbers[slot] == null ? new float[capacity] : numbers[slot];
    }
    for (int slot : categorySlots) {
      embeddingRows[slot] = embeddingRows[slot] == null ? new int[capacity] : embeddingRows[slot];
    }
    return new Columns(size, numbers, embeddingRows, cities);
  }
}
