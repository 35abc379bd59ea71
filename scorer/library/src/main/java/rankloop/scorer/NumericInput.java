package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import rankloop.proto.NumericFeature;

/** Turns one numeric feature's raw values into its places in the input. */
final class NumericInput {
  final String name;
  // Places in the input. The flag and the relative value are -1 if it has none.
  final int place;
  final int flag;
  final int relative;

  private final int firstPiece;
  private final Scaling[] pieces;
  // Whether raw values need nothing but the scaling.
  private final boolean direct;
  // Null if the scaling does all of it.
  private final Transform transform;
  private final Scaling scaling;
  private final double limit;
  private final Spelling spelling;
  private final Kernel kernel;

  /** If {@code exact}, its values are those of float64 arithmetic, rounded. */
  NumericInput(NumericFeature feature, int place, Spelling spelling, Kernel kernel, boolean exact)
      throws InvalidModelException {
    name = feature.getName();
    this.place = place;
    this.spelling = spelling;
    this.kernel = kernel;
    limit = feature.getLimit();
    require(Double.isFinite(limit) && limit > 0,
        "feature %s: expected a finite limit above 0, found %s", name, limit);
    Transform read = Transform.read(feature);
    Scaling whole = exact ? null : Scaling.of(read, limit);
    transform = whole == null ? read : null;
    scaling = whole == null ? Scaling.clipping(limit) : whole;
    direct = transform == null && !spelling.hasSentinels();
    int next = place + 1;
    flag = feature.getFlagMissing() ? next++ : -1;
    relative = feature.getRelative() ? next++ : -1;
    firstPiece = next;
    float[] edges = Matrices.finite(feature.getEdgesList(), "feature " + name + ": an edge");
    pieces = new Scaling[Math.max(0, edges.length - 1)];
    for (int i = 0; i < pieces.length; i++) {
      require(edges[i] < edges[i + 1], "feature %s: the edges do not rise strictly", name);
      pieces[i] = Scaling.piece(edges[i], edges[i + 1]);
    }
  }

  int width() {
    return firstPiece - place + pieces.length;
  }

  /** Writes the largest magnitude that each of its places can have. */
  void writeLimits(double[] limits) {
    Arrays.fill(limits, place, place + width(), 1);
    limits[place] = limit;
    if (relative != -1) {
      limits[relative] = 2 * limit;
    }
  }

  /** Does all that comes before the scaling to {@code count} raw values. A missing one is NaN. */
  void prepare(float[] raw, int start, int count, float[] values, int at) {
    if (transform != null && !spelling.hasSentinels()) {
      kernel.transform(transform, raw, start, count, values, at);
      return;
    }
    System.arraycopy(raw, start, values, at, count);
    spelling.blankSentinels(values, at, count);
    if (transform != null) {
      kernel.transform(transform, values, at, count, values, at);
    }
  }

  /** Writes the value, the flag and the pieces of the tile's rows, from raw values. */
  void write(float[] raw, int start, Tile tile) {
    if (direct && tile.count == Tile.ROWS) {
      finish(raw, start, tile);
    } else {
      prepare(raw, start, tile.count, tile.inputs, Tile.at(place));
      finish(tile.inputs, Tile.at(place), tile);
    }
  }

  /** Likewise, from what {@link #prepare} gave, which must have room for a whole tile's rows. */
  void finish(float[] prepared, int start, Tile tile) {
    float[] inputs = tile.inputs;
    int at = Tile.at(place);
    kernel.scale(scaling, prepared, start, inputs, at, flag == -1 ? -1 : Tile.at(flag));
    for (int piece = 0; piece < pieces.length; piece++) {
      kernel.scale(pieces[piece], inputs, at, inputs, Tile.at(firstPiece + piece), -1);
    }
  }

  /** Takes each search's mean off what {@link #prepare} gave, once scaled. */
  void centre(float[] values, int[] sizes, float[] relatives) {
    int start = 0;
    for (int size : sizes) {
      double sum = 0;
      for (int row = start; row < start + size; row++) {
        relatives[row] = scaling.apply(values[row]);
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
