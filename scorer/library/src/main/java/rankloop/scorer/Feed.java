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
  // By slot, for the listings' own features among the above: each listing's prepared value.
  private final float[][] prepared;

  /** Takes the places in the input, and the categories, that are read for each candidate. */
  Feed(Features features, Origins origins, BitSet places, BitSet categories, int listings) {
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
    prepared = new float[values.length][];
    for (int slot : numericSlots) {
      if (values[slot] == Origin.LISTING) {
        prepared[slot] = new float[listings];
      }
    }
  }

  /** Keeps what requests will read of some listings, the first of which is number {@code first}. */
  void keep(Columns listings, int first) {
    for (int slot : numericSlots) {
      if (prepared[slot] != null) {
        features.numeric.get(slot)
            .prepare(listings.numbers()[slot], 0, listings.size(), prepared[slot], first);
      }
    }
  }

  /** Writes every feature of one origin, from rows that hold them all. */
  void writeAll(Origin origin, Columns columns, int start, Tile tile) {
    for (int slot = 0; slot < values.length; slot++) {
      if (values[slot] == origin) {
        NumericInput input = features.numeric.get(slot);
        input.write(columns.numbers()[slot], start, tile);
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
        if (prepared[slot] == null) {
          input.prepare(rows.numbers()[slot], 0, rows.size(), workspace.values[slot], 0);
        } else {
          Columns.pick(prepared[slot], listings, workspace.values[slot]);
        }
        input.centre(workspace.values[slot], sizes, workspace.relatives[slot]);
      }
    }
  }

  /** Writes the candidates from {@code start} on. The search's numbers stay from tile to tile. */
  void writeRows(Columns rows, int[] listings, int start, Workspace workspace) {
    Tile tile = workspace.tile;
    for (int slot : numericSlots) {
      if (values[slot] != Origin.SEARCH) {
        writeNumber(slot, rows, listings, start, workspace);
      }
    }
    for (int slot : categorySlots) {
      writeCategory(slot, rows, start, tile);
    }
  }

  private void writeNumber(int slot, Columns rows, int[] listings, int start, Workspace workspace) {
    Tile tile = workspace.tile;
    NumericInput input = features.numeric.get(slot);
    if (input.relative != -1) {
      input.finish(workspace.values[slot], start, tile);
      System.arraycopy(
          workspace.relatives[slot], start, tile.inputs, Tile.at(input.relative), tile.count);
    } else if (prepared[slot] == null) {
      input.write(rows.numbers()[slot], start, tile);
    } else {
      for (int row = 0; row < tile.count; row++) {
        tile.sums[row] = prepared[slot][listings[start + row]];
      }
      input.finish(tile.sums, 0, tile);
    }
  }

  private void writeCategory(int slot, Columns columns, int start, Tile tile) {
    System.arraycopy(columns.embeddingRows()[slot], start, tile.categories[slot], 0, tile.count);
    features.categorical.get(slot).embedding.write(tile.categories[slot], tile);
  }
}
