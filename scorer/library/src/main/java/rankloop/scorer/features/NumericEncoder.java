package rankloop.scorer.features;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.Arrays;
import java.util.List;
import rankloop.proto.NumericFeature;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Matrices;
import rankloop.scorer.transforms.Scaling;
import rankloop.scorer.transforms.Transform;
import rankloop.scorer.values.ValueReader;

/**
 * Turns one numeric feature's raw values into its places in the input: the normalised value, then
 * any missing flag, relative value, and bins of a piecewise-linear encoding.
 */
public final class NumericEncoder {
  final String name;
  // Places in the input. The flag and the relative value are -1 if it has none.
  public final int place;
  public final int flag;
  public final int relative;
  public final int firstBin;
  public final double limit;
  /** Features of one kind run the same code. */
  public final List<Object> kind;

  private final float[] edges;
  private final Scaling[] bins;
  // Null if the scaling does all of it.
  private final Kernel.Transformer transform;
  private final Scaling scaling;
  private final ValueReader reader;
  private final Kernel kernel;

  /** If {@code exact}, its values are those of float64 arithmetic, rounded. */
  NumericEncoder(NumericFeature feature, int place, ValueReader reader, Kernel kernel,
      boolean exact) throws InvalidModelException {
    name = feature.getName();
    this.place = place;
    this.reader = reader;
    this.kernel = kernel;
    limit = feature.getLimit();
    require(Double.isFinite(limit) && limit > 0,
        "feature %s: expected a finite limit above 0, found %s", name, limit);
    Transform read = Transform.read(feature);
    Scaling whole = exact ? null : Scaling.of(read, limit);
    transform = whole == null ? kernel.transformer(read) : null;
    scaling = whole == null ? Scaling.clipping(limit) : whole;
    int next = place + 1;
    flag = feature.getFlagMissing() ? next++ : -1;
    relative = feature.getRelative() ? next++ : -1;
    firstBin = next;
    edges = Matrices.finite(feature.getEdgesList(), "feature " + name + ": an edge");
    bins = new Scaling[Math.max(0, edges.length - 1)];
    for (int i = 0; i < bins.length; i++) {
      require(edges[i] < edges[i + 1], "feature %s: the edges do not rise strictly", name);
      bins[i] = Scaling.bin(edges[i], edges[i + 1]);
    }
    kind = List.of(read.getClass(), transform == null, bins.length > 0);
  }

  public int width() {
    return firstBin - place + bins.length;
  }

  /** Writes the largest magnitude that each of its places can have. */
  public void writeBounds(double[] bounds) {
    Arrays.fill(bounds, place, place + width(), 1);
    bounds[place] = limit;
    if (relative != -1) {
      bounds[relative] = 2 * limit;
    }
  }

  /** Returns the ends of the value's range and the edges between them, rising. */
  public float[] knots() {
    float[] knots = new float[edges.length + 2];
    int count = 0;
    knots[count++] = (float) -limit;
    for (float edge : edges) {
      if (Math.abs(edge) < (float) limit) {
        knots[count++] = edge + 0f;
      }
    }
    knots[count++] = (float) limit;
    return Arrays.copyOf(knots, count);
  }

  /** Returns what its places hold for a normalised value, or if it has a flag, for NaN. */
  public float[] encode(float value) {
    float[] encoded = new float[width()];
    if (Float.isNaN(value)) {
      encoded[flag - place] = 1;
    } else {
      encoded[0] = value;
    }
    for (int bin = 0; bin < bins.length; bin++) {
      encoded[firstBin - place + bin] = bins[bin].apply(encoded[0]);
    }
    return encoded;
  }

  /** Writes the value and the flag of the tile's rows, from raw values. */
  public void write(float[] raw, int start, Tile tile) {
    if (transform == null && isReadable(tile)) {
      scale(raw, start, tile);
    } else {
      prepare(raw, start, tile);
      finish(tile);
    }
  }

  /** Puts the rows in the value's place, with all but the scaling done. A missing one is NaN. */
  public void prepare(float[] raw, int start, Tile tile) {
    int at = Tile.at(place);
    if (transform != null && isReadable(tile)) {
      transform.apply(raw, start, tile, at);
      return;
    }
    System.arraycopy(raw, start, tile.inputs, at, tile.count);
    reader.blankSentinels(tile.inputs, at, tile.count);
    if (transform != null) {
      transform.apply(tile.inputs, at, tile, at);
    }
  }

  /** Turns what {@link #prepare} wrote into the value and the flag. */
  public void finish(Tile tile) {
    scale(tile.inputs, Tile.at(place), tile);
  }

  /** Writes the bins, from the value. */
  public void writeBins(Tile tile) {
    for (int bin = 0; bin < bins.length; bin++) {
      kernel.scale(bins[bin], tile.inputs, Tile.at(place), tile, Tile.at(firstBin + bin), -1);
    }
  }

  /** Tells whether the kernel, which takes whole tiles, can read raw values where they lie. */
  private boolean isReadable(Tile tile) {
    return tile.count == Tile.ROWS && !reader.hasSentinels();
  }

  private void scale(float[] from, int start, Tile tile) {
    kernel.scale(scaling, from, start, tile, Tile.at(place), flag == -1 ? -1 : Tile.at(flag));
  }
}
