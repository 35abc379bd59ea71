package rankloop.scorer.networks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import rankloop.scorer.features.NumericEncoder;
import rankloop.scorer.features.Scope;
import rankloop.scorer.kernels.Curve;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.transforms.SortedFloats;

/**
 * The terms of a network's first layer that come from some of its places. Where that saves work, a
 * feature with a piecewise-linear encoding is taken as a {@link Curve}, and its bins are not read.
 */
final class PartialLayer {
  // In multiply-adds for each output: what a curve costs, and what having any does. Fewer outputs
  // than these make a curve no cheaper.
  private static final int COST_OF_A_CURVE = 3;
  private static final int COST_OF_CURVES = 24;
  private static final int FEWEST_OUTPUTS = 128;
  // A curve's rounding errors grow with its range. Training clips to 6 either way.
  private static final double WIDEST_LIMIT = 8;
  // A curve has sums for all a feature's bins, however few it takes. Training makes at most 64.
  private static final int MOST_PLACES = 256;

  private final DenseNetwork network;
  private final BitSet read = new BitSet();
  private final Kernel.Product dense;
  private final boolean hasDense;
  // Null if it has none.
  private final Kernel.Product curves;

  /** Takes the scope of each of the layer's inputs, and has the terms of those in one scope. */
  PartialLayer(DenseNetwork network, Scope[] inputs, Scope scope, List<NumericEncoder> numeric,
      Kernel kernel) {
    this.network = network;
    IntStream.range(0, inputs.length).filter(i -> inputs[i] == scope)
        .forEach(i -> read.set(network.inputs[i]));
    List<NumericEncoder> curved = numeric.stream().filter(feature -> saving(feature) > 0).toList();
    boolean pays = curved.stream().mapToLong(this::saving).sum()
        > COST_OF_CURVES * network.first.bias.length;
    List<Curve> made = new ArrayList<>();
    for (NumericEncoder feature : pays ? curved : List.<NumericEncoder>of()) {
      int[] own = placesOf(feature);
      made.add(curve(feature, own));
      Arrays.stream(own).forEach(read::clear);
    }
    hasDense = !read.isEmpty();
    dense = kernel.product(weightsOf(read.stream().toArray()), read.stream().toArray(), false);
    curves = made.isEmpty() ? null : kernel.product(made, scope == Scope.ROW);
    made.forEach(curve -> read.set(curve.place()));
  }

  /** Returns the places that it reads. It reads a value's flag with the value. */
  IntStream places() {
    return read.stream();
  }

  /** Adds its terms to the bias, or if that is null, to the tile's first set of units. */
  void apply(float[] bias, Tile tile) {
    if (hasDense || bias != null) {
      dense.apply(tile.inputs, bias, tile.units[0], tile);
    }
    if (curves != null) {
      curves.apply(tile.inputs, null, tile.units[0], tile);
    }
  }

  private long saving(NumericEncoder feature) {
    int outputs = network.first.bias.length;
    return feature.limit < 1 || feature.limit > WIDEST_LIMIT || feature.width() > MOST_PLACES ? 0
        : placesOf(feature).length * outputs - COST_OF_A_CURVE * Math.max(outputs, FEWEST_OUTPUTS);
  }

  /** Returns those of its places that are taken and depend on its value alone. */
  private int[] placesOf(NumericEncoder feature) {
    return IntStream.range(feature.place, feature.place + feature.width())
        .filter(place -> read.get(place) && place != feature.relative).toArray();
  }

  private Curve curve(NumericEncoder feature, int[] places) {
    float[] values = feature.knots();
    float[] knots = Arrays.copyOf(values, values.length + (feature.flag == -1 ? 0 : 1));
    Arrays.fill(knots, values.length, knots.length, 2 * values[values.length - 1]);
    float[][] weights = weightsOf(places);
    float[][] sums = new float[knots.length][weights.length];
    for (int knot = 0; knot < knots.length; knot++) {
      float[] inputs = feature.encode(knot < values.length ? values[knot] : Float.NaN);
      for (int output = 0; output < weights.length; output++) {
        double sum = 0;
        for (int i = 0; i < places.length; i++) {
          sum += (double) weights[output][i] * inputs[places[i] - feature.place];
        }
        sums[knot][output] = (float) sum;
      }
    }
    return new Curve(feature.place, feature.flag, new SortedFloats(knots), sums);
  }

  private float[][] weightsOf(int[] places) {
    return network.first.weightsOf(network.indicesOf(places));
  }
}
