package rankloop.scorer;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Runs a network whose first layer is split by the origin of its inputs. The layer is a sum, so the
 * listing's share is computed once for a catalog, the search's once a request, and only the rest
 * for each candidate. Where all inputs have one of the first two origins, the share is the whole
 * network's output, as it is for a tower.
 */
final class SplitNetwork {
  // With fewer inputs, computing a listing's share is quicker than fetching it from memory.
  private static final int FEWEST_KEPT_INPUTS = 24;
  private static final int FLOATS_A_LINE = 16;

  /** The origin of its output. */
  final Origin origin;
  /** The listings' shares, one after the other: see {@link #at}. */
  final float[] table;

  private final int stride;
  private final Kernel kernel;
  private final DenseNetwork network;
  private final Share listing;
  private final Share search;
  private final Share row;

  /** Some of the first layer's inputs, by their places, and their weights. */
  private record Share(int[] places, Kernel.Product product) {}

  /** Keeps the listings' shares only if that pays, and takes at most {@code room} floats. */
  SplitNetwork(DenseNetwork network, Kernel kernel, Origin[] places, int listings, long room) {
    this.network = network;
    this.kernel = kernel;
    Origin[] inputs = Arrays.stream(network.inputs).mapToObj(place -> places[place])
        .toArray(Origin[]::new);
    long own = Arrays.stream(inputs).filter(Origin.LISTING::equals).count();
    boolean whole = own > 0 && own == inputs.length;
    int width = whole ? network.outputs() : network.layers[0].bias.length;
    boolean keeps = (whole || own >= FEWEST_KEPT_INPUTS) && (long) width * listings <= room;
    Arrays.setAll(inputs, i -> inputs[i] == Origin.LISTING && !keeps ? Origin.ROW : inputs[i]);
    origin = Arrays.stream(inputs).reduce(Origin::with).orElse(Origin.SEARCH);
    listing = share(inputs, Origin.LISTING);
    search = share(inputs, Origin.SEARCH);
    row = share(inputs, Origin.ROW);
    stride = keeps ? width : 0;
    table = new float[keeps ? at(listings) + Kernel.MARGIN : 0];
  }

  /** Returns where in the table a listing's share lies. */
  int at(int listing) {
    return Kernel.MARGIN + listing * stride;
  }

  /** Returns the places that it reads for each candidate. */
  IntStream rowPlaces() {
    return Arrays.stream(row.places);
  }

  /** Keeps the shares of the tile's listings, the first of which is number {@code start}. */
  void keepListings(Tile tile, int start) {
    if (stride == 0) {
      return;
    }
    float[] shares = run(listing, network.layers[0].bias, tile, origin == Origin.LISTING);
    for (int i = 0; i < tile.count; i++) {
      for (int unit = 0; unit < stride; unit++) {
        table[at(start + i) + unit] = shares[Tile.at(unit) + i];
      }
    }
  }

  /** Returns the share of the search, the tile's one row. It has the bias if no listing's has. */
  float[] searchShare(Tile tile) {
    float[] bias = network.layers[0].bias;
    float[] share = new float[origin == Origin.ROW ? bias.length : network.outputs()];
    if (origin != Origin.LISTING) {
      float[] sums = run(search, stride == 0 ? bias : share, tile, origin == Origin.SEARCH);
      for (int unit = 0; unit < share.length; unit++) {
        share[unit] = sums[Tile.at(unit)];
      }
    }
    return share;
  }

  /** Returns the tile's outputs, which are its first or its second set of units. */
  float[] apply(Tile tile, float[] searchShare, int[] listings, int start) {
    if (origin == Origin.SEARCH) {
      for (int unit = 0; unit < searchShare.length; unit++) {
        Arrays.fill(tile.units[0], Tile.at(unit), Tile.at(unit + 1), searchShare[unit]);
      }
    } else if (stride > 0) {
      fetch(tile, searchShare, listings, start);
    }
    return origin == Origin.ROW
        ? run(row, stride == 0 ? searchShare : null, tile, true) : tile.units[0];
  }

  /**
   * Reads one value of each cache line that holds the tile's shares. With so little else to do,
   * the processor waits for many lines at once; Java has no instruction to ask for them ahead.
   */
  void prefetch(Tile tile, int[] listings, int start) {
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

  private void fetch(Tile tile, float[] searchShare, int[] listings, int start) {
    prefetch(tile, listings, start);
    Arrays.fill(tile.indices, at(0));
    for (int i = 0; i < tile.count; i++) {
      tile.indices[i] = at(listings[start + i]);
    }
    kernel.gather(table, tile.indices, searchShare, tile.units[0], tile.count);
  }

  /** Adds a share to the bias, or to the sums so far. After the last come the other layers. */
  private float[] run(Share share, float[] bias, Tile tile, boolean last) {
    if (share.places.length > 0 || bias != null) {
      share.product.apply(tile.inputs, bias, tile.units[0], tile);
    }
    return last ? network.finish(tile) : tile.units[0];
  }

  private Share share(Origin[] origins, Origin wanted) {
    int[] inputs = IntStream.range(0, origins.length).filter(i -> origins[i] == wanted).toArray();
    int[] places = Arrays.stream(inputs).map(input -> network.inputs[input]).toArray();
    return new Share(places, kernel.product(network.layers[0].weightsOf(inputs), places, false));
  }
}
