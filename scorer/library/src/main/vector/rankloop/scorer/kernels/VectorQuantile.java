package rankloop.scorer.kernels;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.XOR;
import static rankloop.scorer.kernels.VectorKernel.DOUBLES;
import static rankloop.scorer.kernels.VectorKernel.EXACT_HALF;
import static rankloop.scorer.kernels.VectorKernel.FLOATS;
import static rankloop.scorer.kernels.VectorKernel.HALF;
import static rankloop.scorer.kernels.VectorKernel.INTS;
import static rankloop.scorer.kernels.VectorKernel.LANES;
import static rankloop.scorer.kernels.VectorKernel.SIGN;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import rankloop.scorer.transforms.Transform.Quantile;

/**
 * The quantile transform. It finds each value's line by comparing it with half the knots, which for
 * the 45 that training fits is quicker than a binary search, by gathers or a value at a time.
 * Plain loads then fetch the lines, since they too beat the processor's gather.
 */
record VectorQuantile(Quantile transform) {
  private static final int MOST_KNOTS = 256;

  /** An infinity less itself has no sign to go by. */
  static boolean takes(Quantile transform) {
    float[] knots = transform.before().values;
    return knots.length <= MOST_KNOTS && Float.isFinite(knots[0]);
  }

  void findLines(float[] raw, int start, Tile tile, int at) {
    for (int row = 0; row < tile.count; row += 2 * LANES) {
      countBelow(transform.before().values, raw, start + row, tile.indices, row);
    }
  }

  /** The middle knot tells each lane which half of the knots to take. */
  private static void countBelow(float[] knots, float[] raw, int start, int[] counts, int at) {
    FloatVector x = FloatVector.fromArray(FLOATS, raw, start);
    FloatVector y = FloatVector.fromArray(FLOATS, raw, start + LANES);
    int half = knots.length / 2;
    int upper = knots.length - half;
    FloatVector middle = FloatVector.broadcast(FLOATS, knots[half]);
    IntVector highX = middle.sub(x).reinterpretAsInts().lanewise(ASHR, SIGN);
    IntVector highY = middle.sub(y).reinterpretAsInts().lanewise(ASHR, SIGN);
    IntVector a = highX.and(upper);
    IntVector b = highY.and(upper);
    for (int knot = 0; knot < half; knot++) {
      IntVector low = FloatVector.broadcast(FLOATS, knots[knot]).reinterpretAsInts();
      IntVector change =
          FloatVector.broadcast(FLOATS, knots[upper + knot]).reinterpretAsInts().lanewise(XOR, low);
      a = change.and(highX).lanewise(XOR, low).reinterpretAsFloats().sub(x)
          .reinterpretAsInts().lanewise(LSHR, SIGN).add(a);
      b = change.and(highY).lanewise(XOR, low).reinterpretAsFloats().sub(y)
          .reinterpretAsInts().lanewise(LSHR, SIGN).add(b);
    }
    IntVector.zero(INTS).add(a).intoArray(counts, at);
    IntVector.zero(INTS).add(b).intoArray(counts, at + LANES);
  }

  static void widen(float[] raw, int start, Tile tile, int at) {
    for (int row = 0; row < tile.count; row += DOUBLES.length()) {
      var x = (DoubleVector) FloatVector.fromArray(HALF, raw, start + row)
          .convertShape(F2D, DOUBLES, 0);
      x.blend(0, x.abs().eq(Double.POSITIVE_INFINITY)).intoArray(tile.doubles, row);
    }
  }

  /** Takes the values from {@link #widen} along the lines from {@link #findLines}. */
  void interpolate(float[] raw, int start, Tile tile, int at) {
    int[] lines = tile.indices;
    double[] values = tile.doubles;
    int count = tile.count;
    for (int row = 0; row < count; row++) {
      values[row] = transform.onLine(lines[row], values[row]);
    }
    for (int row = 0; row < count; row += DOUBLES.length()) {
      EXACT_HALF.cast(DoubleVector.fromArray(DOUBLES, values, row).convertShape(D2F, HALF, 0))
          .intoArray(tile.inputs, at + row);
    }
  }
}
