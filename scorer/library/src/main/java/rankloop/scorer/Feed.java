package rankloop.scorer;

import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;

/** Writes the features' part of the input to tiles, taking each value from its origin. */
final class Feed {
  /** The slots of the numeric features that are written for each candidate. */
  final int[] numericSlots;
  /** Likewise, of the categorical ones. */
  final int[] categorySlots;

  private final Features features;
  private final Origins origins;
  private final Origin[] values;
  // By slot, for the listings' own features among the above: each listing's normalised value.
  private final float[][] normalised;

  /** Takes the places in the input, and the categories, that are read for each candidate. */
  Feed(Features features, Origins origins, BitSet places, BitSet categories, Columns listings) {
    this.features = features;
    this.origins = origins;
    values = new Origin[features.numeric.size()];
    Arrays.setAll(values, origins::ofValue);
    numericSlots = IntStream.range(0, values.length).filter(slot -> {
      NumericInput input = features.numeric.get(slot);
      return !places.get(input.place, input.place + input.width()).isEmpty();
    }).toArray();
    categorySlots = IntStream.range(0, features.categorical.size()).filter(slot -> {
      CategoricalInput input = features.categorical.get(slot);
      return categories.get(slot)
          || !places.get(input.place, input.place + input.width()).isEmpty();
    }).toArray();
    normalised = new float[values.length][];
    for (int slot : numericSlots) {
      if (values[slot] == Origin.LISTING) {
        normalised[slot] = new float[listings.size()];
        features.numeric.get(slot)
            .normalise(listings.numbers()[slot], 0, listings.size(), normalised[slot], 0);
      }
    }
  }

  /** Writes every feature of one origin, from rows that hold them all. */
  void writeAll(Origin origin, Columns columns, int start, Tile tile) {
    for (int slot = 0; slot < values.length; slot++) {
      if (values[slot] == origin) {
        NumericInput input = features.numeric.get(slot);
        input.normalise(
            columns.numbers()[slot], start, tile.count, tile.inputs, Tile.at(input.place));
        input.expand(tile);
        if (input.relative != -1) {
          tile.inputs[Tile.at(input.relative)] = 0;
        }
      }
    }
    for (int slot = 0; slot < origins.categories.length; slot++) {
      if (origins.categories[slot] == origin) {
        writeCategory(slot, columns, start, tile);
      }
    }
  }

  /** Does the work that is once a call: see {@link #writeRows}. The tile holds the search's row. */
  void begin(Columns rows, int[] sizes, int[] listings, Workspace workspace) {
    float[] inputs = workspace.tile.inputs;
    for (int slot : numericSlots) {
      NumericInput input = features.numeric.get(slot);
      if (values[slot] == Origin.SEARCH) {
        for (int place = input.place; place < input.place + input.width(); place++) {
          Arrays.fill(inputs, Tile.at(place), Tile.at(place + 1), inputs[Tile.at(place)]);
        }
      } else if (input.relative != -1) {
        normalise(slot, rows, listings, 0, rows.size(), workspace.values[slot], 0);
        NumericInput.centre(workspace.values[slot], sizes, workspace.relatives[slot]);
      }
    }
  }

  /** Writes the candidates from {@code start} on. The search's numbers stay from tile to tile. */
  void writeRows(Columns rows, int[] listings, int start, Workspace workspace) {
    Tile tile = workspace.tile;
    for (int slot : numericSlots) {
      if (values[slot] == Origin.SEARCH) {
        continue;
      }
      NumericInput input = features.numeric.get(slot);
      int at = Tile.at(input.place);
      if (input.relative == -1) {
        normalise(slot, rows, listings, start, tile.count, tile.inputs, at);
      } else {
        System.arraycopy(workspace.values[slot], start, tile.inputs, at, tile.count);
        System.arraycopy(
            workspace.relatives[slot], start, tile.inputs, Tile.at(input.relative), tile.count);
      }
      input.expand(tile);
    }
    for (int slot : categorySlots) {
      writeCategory(slot, rows, start, tile);
    }
  }

  private void normalise(
      int slot, Columns rows, int[] listings, int start, int count, float[] to, int at) {
    float[] known = normalised[slot];
    if (known == null) {
      features.numeric.get(slot).normalise(rows.numbers()[slot], start, count, to, at);
      return;
    }
    for (int row = 0; row < count; row++) {
      to[at + row] = known[listings[start + row]];
    }
  }

  private void writeCategory(int slot, Columns columns, int start, Tile tile) {
    System.arraycopy(columns.embeddingRows()[slot], start, tile.categories[slot], 0, tile.count);
    features.categorical.get(slot).embedding.write(tile.categories[slot], tile);
  }
}
