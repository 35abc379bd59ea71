package rankloop.scorer;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Runs a network whose first layer is split by the origin of its inputs. The layer is a sum, so the
 * listing's share is computed once for a catalog, the search's once a request, and only the rest
 * for each candidate. Where all inputs have one of the first two origins, the share is the whole
 * network's output, as a rule a tower's.
 */
final class SplitNetwork {
  private final DenseLayer[] layers;
  private final Share listing;
  private final Share search;
  private final Share row;
  // For each layer after the first.
  private final Product[] products;
  private final Origin origin;
  // The listings' shares, one after the other, each `stride` long.
  private final float[] table;
  private final int stride;

  /** Some of the first layer's inputs, by their places, and their weights. */
  private record Share(int[] places, Product product) {}

  SplitNetwork(DenseNetwork network, Origin[] places, int listings) {
    layers = network.layers;
    listing = share(network, places, Origin.LISTING);
    search = share(network, places, Origin.SEARCH);
    row = share(network, places, Origin.ROW);
    products = new Product[layers.length];
    for (int i = 1; i < layers.length; i++) {
      int[] all = IntStream.range(0, layers[i - 1].bias.length).toArray();
      products[i] = new Product(layers[i].weightsOf(all), layers[i].bias.length);
    }
    origin = Arrays.stream(network.inputs).mapToObj(place -> places[place])
        .reduce(Origin::with).orElse(Origin.SEARCH);
    stride = origin == Origin.LISTING ? network.outputs()
        : listing.places.length == 0 ? 0 : layers[0].bias.length;
    table = new float[Math.multiplyExact(stride, listings)];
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
    boolean whole = origin == Origin.LISTING;
    fill(tile.units[1], whole ? layers[0].bias : new float[stride], tile.count);
    float[][] shares = add(listing, tile, whole);
    for (int i = 0; i < tile.count; i++) {
      System.arraycopy(shares[i], 0, table, (start + i) * stride, stride);
    }
  }

  /** Returns the bias and the share of the search, which is the tile's one row. */
  float[] searchShare(Tile tile) {
    boolean whole = origin == Origin.SEARCH;
    fill(tile.units[1], layers[0].bias, 1);
    return Arrays.copyOf(
        add(search, tile, whole)[0], layers[whole ? layers.length - 1 : 0].bias.length);
  }

  /** Returns the tile's outputs, as {@code [row][output]}, in its first or second set of units. */
  float[][] apply(Tile tile, float[] searchShare, int[] listings, int start) {
    float[][] sums = tile.units[1];
    for (int i = 0; i < tile.count; i++) {
      if (stride == 0) {
        System.arraycopy(searchShare, 0, sums[i], 0, searchShare.length);
        continue;
      }
      float[] sum = sums[i];
      System.arraycopy(table, listings[start + i] * stride, sum, 0, stride);
      for (int unit = 0; origin == Origin.ROW && unit < stride; unit++) {
        sum[unit] += searchShare[unit];
      }
    }
    return origin == Origin.ROW ? add(row, tile, true) : sums;
  }

  /** Adds a share to the first layer's sums, and if it is the last, runs the other layers. */
  private float[][] add(Share share, Tile tile, boolean last) {
    float[][] inputs = tile.units[0];
    float[][] sums = tile.units[1];
    for (int i = 0; i < tile.count; i++) {
      for (int input = 0; input < share.places.length; input++) {
        inputs[i][input] = tile.inputs[Tile.at(share.places[input]) + i];
      }
    }
    share.product.add(inputs, sums, tile.count, last && layers.length > 1);
    for (int i = 1; last && i < layers.length; i++) {
      float[][] spent = inputs;
      inputs = sums;
      sums = spent;
      fill(sums, layers[i].bias, tile.count);
      products[i].add(inputs, sums, tile.count, i < layers.length - 1);
    }
    return sums;
  }

  private static void fill(float[][] rows, float[] values, int count) {
    for (int i = 0; i < count; i++) {
      System.arraycopy(values, 0, rows[i], 0, values.length);
    }
  }

  private static Share share(DenseNetwork network, Origin[] places, Origin origin) {
    int[] inputs = IntStream.range(0, network.inputs.length)
        .filter(input -> places[network.inputs[input]] == origin).toArray();
    DenseLayer layer = network.layers[0];
    return new Share(Arrays.stream(inputs).map(input -> network.inputs[input]).toArray(),
        new Product(layer.weightsOf(inputs), layer.bias.length));
  }
}
