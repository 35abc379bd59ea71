package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;
import rankloop.proto.NumericFeature;

/** Turns one numeric feature's raw values into its places in the input. */
final class NumericInput {
  final String name;
  // Places in the input. The flag and the relative value are -1 if it has none.
  final int place;
  final int flag;
  final int relative;

  private final int firstPiece;
  private final float[] edges;
  private final DoubleUnaryOperator transform;
  private final double limit;
  private final Spelling spelling;

  NumericInput(NumericFeature feature, int place, Spelling spelling) throws InvalidModelException {
    name = feature.getName();
    this.place = place;
    this.spelling = spelling;
    limit = feature.getLimit();
    require(Double.isFinite(limit) && limit > 0,
        "feature %s: expected a finite limit above 0, found %s", name, limit);
    transform = Transforms.read(feature);
    int next = place + 1;
    flag = feature.getFlagMissing() ? next++ : -1;
    relative = feature.getRelative() ? next++ : -1;
    firstPiece = next;
    edges = Matrices.finite(feature.getEdgesList(), "feature " + name + ": an edge");
    for (int i = 1; i < edges.length; i++) {
      require(edges[i - 1] < edges[i], "feature %s: the edges do not rise strictly", name);
    }
  }

  int width() {
    return firstPiece - place + Math.max(0, edges.length - 1);
  }

  /** Writes the largest magnitude that each of its places can have. */
  void writeLimits(double[] limits) {
    Arrays.fill(limits, place, place + width(), 1);
    limits[place] = limit;
    if (relative != -1) {
      limits[relative] = 2 * limit;
    }
  }

  /** Transforms and clips {@code count} raw values. A missing one becomes NaN. */
  void normalise(float[] raw, int start, int count, float[] values, int at) {
    for (int row = 0; row < count; row++) {
      float x = raw[start + row];
      values[at + row] = spelling.isMissing(x) ? Float.NaN
          : (float) Math.max(-limit, Math.min(limit, transform.applyAsDouble(x)));
    }
  }

  /** Makes the value, the flag and the pieces from what {@link #normalise} left in the tile. */
  void expand(Tile tile) {
    float[] inputs = tile.inputs;
    int at = Tile.at(place);
    for (int row = 0; row < tile.count; row++) {
      boolean missing = Float.isNaN(inputs[at + row]);
      if (missing) {
        inputs[at + row] = 0;
      }
      if (flag != -1) {
        inputs[Tile.at(flag) + row] = missing ? 1 : 0;
      }
    }
    for (int piece = 0; piece < edges.length - 1; piece++) {
      double from = edges[piece];
      double span = edges[piece + 1] - from;
      int to = Tile.at(firstPiece + piece);
      for (int row = 0; row < tile.count; row++) {
        inputs[to + row] = (float) Math.max(0, Math.min(1, (inputs[at + row] - from) / span));
      }
    }
  }

  /** Takes each search's mean off its normalised values. */
  static void centre(float[] values, int[] sizes, float[] relatives) {
    int start = 0;
    for (int size : sizes) {
      double sum = 0;
      for (int row = start; row < start + size; row++) {
        relatives[row] = Float.isNaN(values[row]) ? 0 : values[row];
        sum += relatives[row];
      }
      double mean = sum / size;
      for (int row = start; row < start + size; row++) {
        relatives[row] = (float) (relatives[row] - mean);
      }
      start += size;
    }
  }
}
