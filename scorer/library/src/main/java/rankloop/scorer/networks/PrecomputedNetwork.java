package rankloop.scorer.networks;

import java.util.Arrays;
import java.util.stream.IntStream;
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
  private static final int FLOATS_A_LINE = 16;

  /** The scope of its output. */
  public final Scope scope;
  /** The listings' partial sums, one after the other: see {@link #at}. */
  public final float[] table;

  private final int stride;
  private final Kernel kernel;
  private final DenseNetwork network;
  private final Block listing;
  private final Block search;
  private final Block row;

  /** Some of the first layer's inputs, by their places, and their weights. */
  private record Block(int[] places, Kernel.Product product) {}

  /** Keeps the listings' partial sums only if that pays, and takes at most {@code room} floats. */
  public PrecomputedNetwork(
      DenseNetwork network, Kernel kernel, Scope[] places, int listings, long room) {
    this.network = network;
    this.kernel = kernel;
    Scope[] inputs = Arrays.stream(network.inputs).mapToObj(place -> places[place])
        .toArray(Scope[]::new);
    long own = Arrays.stream(inputs).filter(Scope.LISTING::equals).count();
    boolean whole = own > 0 && own == inputs.length;
    int width = whole ? network.outputs() : network.first.bias.length;
    boolean keeps = (whole || own >= FEWEST_KEPT_INPUTS) && (long) width * listings <= room;
    Arrays.setAll(inputs, i -> inputs[i] == Scope.LISTING && !keeps ? Scope.ROW : inputs[i]);
    scope = Arrays.stream(inputs).reduce(Scope::with).orElse(Scope.SEARCH);
    listing = block(inputs, Scope.LISTING);
    search = block(inputs, Scope.SEARCH);
    row = block(inputs, Scope.ROW);
    stride = keeps ? width : 0;
    table = new float[keeps ? at(listings) + Kernel.MARGIN : 0];
  }

  /** Returns where in the table a listing's sums lie. */
  public int at(int listing) {
    return Kernel.MARGIN + listing * stride;
  }

  /** Returns the places that it reads for each candidate. */
  public IntStream rowPlaces() {
    return Arrays.stream(row.places);
  }

  /** Keeps the partial sums of the tile's listings, the first of which is number {@code start}. */
  public void precompute(Tile tile, int start) {
    if (stride == 0) {
      return;
    }
    float[] sums = run(listing, network.first.bias, tile, scope == Scope.LISTING);
    for (int i = 0; i < tile.count; i++) {
      for (int unit = 0; unit < stride; unit++) {
        table[at(start + i) + unit] = sums[Tile.at(unit) + i];
      }
    }
  }

  /** Returns the search's sums, from the tile's one row. With no table, they have the bias. */
  public float[] searchSums(Tile tile) {
    float[] bias = network.first.bias;
    float[] partial = new float[scope == Scope.ROW ? bias.length : network.outputs()];
    if (scope != Scope.LISTING) {
      float[] sums = run(search, stride == 0 ? bias : partial, tile, scope == Scope.SEARCH);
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
    } else if (stride > 0) {
      fetch(tile, searchSums, listings, start);
    }
    return scope == Scope.ROW
        ? run(row, stride == 0 ? searchSums : null, tile, true) : tile.units[0];
  }

  /**
   * Reads one value of each cache line that holds the tile's partial sums. With so little else to
   * do, the processor waits for many lines at once; Java has no instruction to ask for them ahead.
   */
  public void prefetch(Tile tile, int[] listings, int start) {
    int sum = 0;
    int count = 0;
    int[] lines = tile.lines;
    for (int i = 0; i < tile.count; i++) {
      int at = at(listings[start + i]);
      for (int line = 0; line < Tile.MOST_LINES; line++) {
        lines[count + line] = at + Math.min(line * FLOATS_A_LINE, stride - 1);
      }
      count += Math.min(Tile.MOST_LINES, (stride + 2 * FLOATS_A_LINE - 2) / FLOATS_A_LINE);
    }
    for (int line = 0; line < count; line++) {
      sum += Float.floatToRawIntBits(table[lines[line]]);
    }
    // Else the compiler would drop the reads.
    tile.indices[0] = sum;
  }

  private void fetch(Tile tile, float[] searchSums, int[] listings, int start) {
    prefetch(tile, listings, start);
    Arrays.fill(tile.indices, at(0));
    for (int i = 0; i < tile.count; i++) {
      tile.indices[i] = at(listings[start + i]);
    }
    kernel.gather(table, tile.indices, searchSums, tile.units[0], tile.count);
  }

  /**
   * Adds a block's product to the bias, or to the sums so far. After the last come the other
   * layers.
   */
  private float[] run(Block block, float[] bias, Tile tile, boolean last) {
    if (block.places.length > 0 || bias != null) {
      block.product.apply(tile.inputs, bias, tile.units[0], tile);
    }
    return last ? network.applyLaterLayers(tile) : tile.units[0];
  }

  private Block block(Scope[] scopes, Scope wanted) {
    int[] inputs = IntStream.range(0, scopes.length).filter(i -> scopes[i] == wanted).toArray();
    int[] places = Arrays.stream(inputs).map(input -> network.inputs[input]).toArray();
    return new Block(places, kernel.product(network.first.weightsOf(inputs), places, false));
  }
}
