package rankloop.scorer.networks;

import java.util.Arrays;
import java.util.stream.IntStream;
import rankloop.scorer.features.Features;
import rankloop.scorer.features.ListingTable;
import rankloop.scorer.features.Scope;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;

/**
 * Runs a network whose first layer is split by the scope of its inputs. The layer is a sum, so the
 * listing's partial sums are computed once for a catalog, the search's once a request, and only the
 * rest for each candidate. Where all inputs have one of the first two scopes, the whole network's
 * output is precomputed in their place, as it is for a tower.
 */
public final class PrecomputedNetwork {
  // With fewer inputs, computing a listing's sums is quicker than fetching them from memory.
  private static final int FEWEST_KEPT_INPUTS = 24;

  /** The scope of its output. */
  public final Scope scope;
  /** The listings' partial sums, or null if they are not kept. */
  public final ListingTable table;

  private final DenseNetwork network;
  private final PartialLayer listing;
  private final PartialLayer search;
  private final PartialLayer row;

  /** Keeps the listings' partial sums only if that pays, and takes at most {@code room} floats. */
  public PrecomputedNetwork(DenseNetwork network, Features features, Kernel kernel, Scope[] places,
      int listings, long room) {
    this.network = network;
    Scope[] inputs = Arrays.stream(network.inputs).mapToObj(place -> places[place])
        .toArray(Scope[]::new);
    long own = Arrays.stream(inputs).filter(Scope.LISTING::equals).count();
    boolean whole = own > 0 && own == inputs.length;
    int width = whole ? network.outputs() : network.first.bias.length;
    boolean keeps = (whole || own >= FEWEST_KEPT_INPUTS) && (long) width * listings <= room;
    Arrays.setAll(inputs, i -> inputs[i] == Scope.LISTING && !keeps ? Scope.ROW : inputs[i]);
    scope = Arrays.stream(inputs).reduce(Scope::with).orElse(Scope.SEARCH);
    listing = new PartialLayer(network, inputs, Scope.LISTING, features.numeric, kernel);
    search = new PartialLayer(network, inputs, Scope.SEARCH, features.numeric, kernel);
    row = new PartialLayer(network, inputs, Scope.ROW, features.numeric, kernel);
    table = keeps ? new ListingTable(kernel, IntStream.range(0, width).toArray(), listings) : null;
  }

  /** Returns the places that it reads for each candidate. */
  public IntStream rowPlaces() {
    return row.places();
  }

  /** Keeps the partial sums of the tile's listings, the first of which is number {@code start}. */
  public void precompute(Tile tile, int start) {
    if (table != null) {
      table.put(run(listing, network.first.bias, tile, scope == Scope.LISTING), start, tile.count);
    }
  }

  /** Returns the search's sums, from the tile's one row. With no table, they have the bias. */
  public float[] searchSums(Tile tile) {
    float[] bias = network.first.bias;
    float[] partial = new float[scope == Scope.ROW ? bias.length : network.outputs()];
    if (scope != Scope.LISTING) {
      float[] sums = run(search, table == null ? bias : partial, tile, scope == Scope.SEARCH);
      for (int unit = 0; unit < partial.length; unit++) {
        partial[unit] = sums[Tile.at(unit)];
      }
    }
    return partial;
  }

  /** Returns the tile's outputs, which are one of its sets of units. */
  public float[] apply(Tile tile, float[] searchSums, int[] listings, int start) {
    if (scope == Scope.SEARCH) {
      for (int unit = 0; unit < searchSums.length; unit++) {
        Arrays.fill(tile.units[0], Tile.at(unit), Tile.at(unit + 1), searchSums[unit]);
      }
    } else if (table != null) {
      table.fetch(listings, start, searchSums, tile.units[0], tile);
    }
    return scope == Scope.ROW
        ? run(row, table == null ? searchSums : null, tile, true) : tile.units[0];
  }

  /** Adds a part to the bias, or to the sums so far. After the last come the other layers. */
  private float[] run(PartialLayer part, float[] bias, Tile tile, boolean last) {
    part.apply(bias, tile);
    return last ? network.applyLaterLayers(tile) : tile.units[0];
  }
}
