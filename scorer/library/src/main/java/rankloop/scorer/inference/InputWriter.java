package rankloop.scorer.inference;

import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;
import rankloop.scorer.features.CategoricalEncoder;
import rankloop.scorer.features.Columns;
import rankloop.scorer.features.Features;
import rankloop.scorer.features.ListingTable;
import rankloop.scorer.features.NumericEncoder;
import rankloop.scorer.features.Scope;
import rankloop.scorer.features.Scopes;
import rankloop.scorer.kernels.Tile;

/** Writes the features' part of the input to tiles, taking each value from its scope. */
public final class InputWriter {
  /** The slots of the numeric features that are written for each candidate. */
  public final int[] numericSlots;
  /** Likewise, of the categorical ones. */
  public final int[] categorySlots;

  private final Features features;
  private final Scopes scopes;
  private final Scope[] values;
  // Among the numeric slots: those that come with each row, and those of any scope but the
  // search's whose bins or relative value is read.
  private final int[] rowSlots;
  private final int[] binnedSlots;
  private final int[] relativeSlots;
  // The listings' own among the numeric slots, and their prepared values. One table holds them all,
  // unless an array is too short for that.
  private final int[] listingSlots;
  private final ListingTable[] tables;
  private final float[] zeros;

  /** Takes the places in the input, and the categories, that are read for each candidate. */
  InputWriter(LoadedModel model, Scopes scopes, BitSet places, BitSet categories, int listings) {
    features = model.features;
    this.scopes = scopes;
    values = new Scope[features.numeric.size()];
    Arrays.setAll(values, scopes::ofValue);
    numericSlots = IntStream.range(0, values.length).filter(slot -> {
      NumericEncoder encoder = features.numeric.get(slot);
      return !places.get(encoder.place, encoder.place + encoder.width()).isEmpty();
    }).toArray();
    categorySlots = IntStream.range(0, features.categorical.size()).filter(slot -> {
      CategoricalEncoder encoder = features.categorical.get(slot);
      return categories.get(slot)
          || !places.get(encoder.place, encoder.place + encoder.width()).isEmpty();
    }).toArray();
    rowSlots = IntStream.of(numericSlots).filter(slot -> values[slot] == Scope.ROW).toArray();
    binnedSlots = IntStream.of(numericSlots).filter(slot -> {
      NumericEncoder encoder = features.numeric.get(slot);
      return values[slot] != Scope.SEARCH
          && !places.get(encoder.firstBin, encoder.place + encoder.width()).isEmpty();
    }).toArray();
    relativeSlots = IntStream.of(numericSlots)
        .filter(slot -> values[slot] != Scope.SEARCH && features.numeric.get(slot).relative != -1)
        .toArray();
    listingSlots = IntStream.of(numericSlots).filter(at -> values[at] == Scope.LISTING).toArray();
    zeros = new float[listingSlots.length];
    int columns = Math.max(1, ListingTable.MAX_FLOATS / Math.max(1, listings));
    tables = new ListingTable[(listingSlots.length + columns - 1) / columns];
    Arrays.setAll(tables, table -> new ListingTable(model.kernel,
        IntStream.of(listingSlots).skip((long) table * columns).limit(columns)
            .map(slot -> features.numeric.get(slot).place).toArray(), listings));
  }

  /** Keeps what requests will read of a tile of listings, whose first is number {@code first}. */
  void precompute(Columns listings, int start, int first, Tile tile) {
    for (int slot : listingSlots) {
      features.numeric.get(slot).prepare(listings.numbers()[slot], start, tile);
    }
    for (ListingTable table : tables) {
      table.put(tile.inputs, first, tile.count);
    }
  }

  /** Writes every feature of one scope, from rows that hold them all. */
  void writeAll(Scope scope, Columns columns, int start, Tile tile) {
    for (int slot = 0; slot < values.length; slot++) {
      if (values[slot] == scope) {
        NumericEncoder encoder = features.numeric.get(slot);
        encoder.write(columns.numbers()[slot], start, tile);
        encoder.writeBins(tile);
        if (encoder.relative != -1) {
          tile.inputs[Tile.at(encoder.relative)] = 0;
        }
      }
    }
    for (int slot = 0; slot < scopes.categories.length; slot++) {
      if (scopes.categories[slot] == scope) {
        writeCategory(slot, columns, start, tile);
      }
    }
  }

  /** Does the work that is once a call: see {@link #writeRows}. The tile holds the search's row. */
  void beginCall(Columns rows, int[] sizes, int[] listings, Workspace workspace) {
    Tile tile = workspace.tile;
    for (int slot : numericSlots) {
      NumericEncoder encoder = features.numeric.get(slot);
      int end = values[slot] == Scope.SEARCH ? encoder.place + encoder.width() : 0;
      for (int place = encoder.place; place < end; place++) {
        Arrays.fill(tile.inputs, Tile.at(place), Tile.at(place + 1), tile.inputs[Tile.at(place)]);
      }
    }
    for (int start = 0; relativeSlots.length > 0 && start < rows.size(); start += Tile.ROWS) {
      tile.count = Math.min(Tile.ROWS, rows.size() - start);
      writeNumbers(rows, listings, start, tile);
      for (int slot : relativeSlots) {
        System.arraycopy(tile.inputs, Tile.at(features.numeric.get(slot).place),
            workspace.relatives[slot], start, tile.count);
      }
    }
    for (int slot : relativeSlots) {
      subtractSearchMeans(workspace.relatives[slot], sizes);
    }
  }

  /** Writes the candidates from {@code start} on. The search's numbers stay from tile to tile. */
  void writeRows(Columns rows, int[] listings, int start, Workspace workspace) {
    Tile tile = workspace.tile;
    writeNumbers(rows, listings, start, tile);
    for (int slot : relativeSlots) {
      System.arraycopy(workspace.relatives[slot], start,
          tile.inputs, Tile.at(features.numeric.get(slot).relative), tile.count);
    }
    for (int slot : categorySlots) {
      writeCategory(slot, rows, start, tile);
    }
  }

  private void writeNumbers(Columns rows, int[] listings, int start, Tile tile) {
    for (ListingTable table : tables) {
      table.fetch(listings, start, zeros, tile.inputs, tile);
    }
    for (int slot : listingSlots) {
      features.numeric.get(slot).finish(tile);
    }
    for (int slot : rowSlots) {
      features.numeric.get(slot).write(rows.numbers()[slot], start, tile);
    }
    for (int slot : binnedSlots) {
      features.numeric.get(slot).writeBins(tile);
    }
  }

  private static void subtractSearchMeans(float[] values, int[] sizes) {
    int start = 0;
    for (int size : sizes) {
      double sum = 0;
      for (int row = start; row < start + size; row++) {
        sum += values[row];
      }
      double mean = sum / size;
      for (int row = start; row < start + size; row++) {
        values[row] = (float) (values[row] - mean);
      }
      start += size;
    }
  }

  private void writeCategory(int slot, Columns columns, int start, Tile tile) {
    System.arraycopy(columns.embeddingRows()[slot], start, tile.categories[slot], 0, tile.count);
    features.categorical.get(slot).embedding.write(tile.categories[slot], tile);
  }
}
