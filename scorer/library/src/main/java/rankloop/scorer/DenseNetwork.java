package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import rankloop.proto.Network;

/** The network: takes rows through the layers a tile at a time, so that they stay in cache. */
final class DenseNetwork {
  static final int TILE_ROWS = 512;
  // Half the range leaves room for the rounding of float32 sums.
  private static final double MAX_MAGNITUDE = Float.MAX_VALUE / 2;

  private final Features features;
  private final DenseLayer[] layers;
  private final int widest;
  // Working memory, one for each call at a time. The last one used is still in the cache.
  private final Deque<float[][][]> spare = new ConcurrentLinkedDeque<>();

  /** Writes the network's input for {@code count} rows to {@code tile[input][row]}. */
  interface Source {
    void write(int start, int count, float[][] tile);
  }

  DenseNetwork(Network network, Features features) throws InvalidModelException {
    this.features = features;
    layers = new DenseLayer[network.getLayersCount()];
    require(layers.length > 0, "the network has no layers");
    double[] limits = bounded(features.limits(), "the input");
    int width = limits.length;
    for (int i = 0; i < layers.length; i++) {
      String place = "layer " + (i + 1);
      layers[i] = new DenseLayer(network.getLayers(i), limits.length, i < layers.length - 1, place);
      limits = bounded(layers[i].limits(limits), place);
      width = Math.max(width, limits.length);
    }
    require(limits.length == 1, "the last layer: expected 1 output, found %d", limits.length);
    widest = width;
  }

  /** Scores rows whose derived features are in place. */
  float[] score(Columns columns) {
    return score(
        columns.size(), (start, count, tile) -> features.write(columns, start, count, tile));
  }

  float[] score(int size, Source source) {
    float[] scores = new float[size];
    float[][][] tiles =
        Objects.requireNonNullElseGet(spare.poll(), () -> new float[2][widest][TILE_ROWS]);
    float[][] inputs = tiles[0];
    float[][] outputs = tiles[1];
    for (int start = 0; start < scores.length; start += TILE_ROWS) {
      int count = Math.min(TILE_ROWS, scores.length - start);
      source.write(start, count, inputs);
      for (DenseLayer layer : layers) {
        layer.apply(inputs, outputs, count);
        float[][] spent = inputs;
        inputs = outputs;
        outputs = spent;
      }
      System.arraycopy(inputs[0], 0, scores, start, count);
    }
    spare.push(tiles);
    return scores;
  }

  /** Every input is bounded, so ruling out overflow here makes every score finite. */
  private static double[] bounded(double[] limits, String place) throws InvalidModelException {
    require(Arrays.stream(limits).allMatch(limit -> limit <= MAX_MAGNITUDE),
        "%s: values are so large that a score could overflow", place);
    return limits;
  }
}
