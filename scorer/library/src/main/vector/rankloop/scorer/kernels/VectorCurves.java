package rankloop.scorer.kernels;

import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.XOR;
import static rankloop.scorer.kernels.VectorKernel.EXACT;
import static rankloop.scorer.kernels.VectorKernel.FLOATS;
import static rankloop.scorer.kernels.VectorKernel.INTS;
import static rankloop.scorer.kernels.VectorKernel.LANES;
import static rankloop.scorer.kernels.VectorKernel.SIGN;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Adds curves. Each row reads other knots, so here the lanes hold a row's outputs, and the sums are
 * turned at the end. Curves go a few at a time, whose knots stay in the cache for all the rows.
 */
final class VectorCurves implements Kernel.Product {
  private static final int BLOCK = 10 * LANES;
  // Loads that straddle cache lines cost a third more, so a table is padded to what the default
  // collector takes for a large array: see Tile.FIRST_LINE.
  private static final int LARGE =
      (int) Math.max(1 << 19, Math.min(1 << 24, Runtime.getRuntime().maxMemory() >> 11))
          / Float.BYTES;

  private final Kernel kernel;
  private final Curve[] curves;
  // Where each curve's knots begin in a block of the table, and where the block ends.
  private final int[] starts;
  // As [block][knot][output].
  private final float[] table;
  private final int stride;
  private final int[] inTile;
  private final float[] zeros;

  VectorCurves(List<Curve> curves, boolean padded, Kernel kernel) {
    this.kernel = kernel;
    this.curves = curves.toArray(Curve[]::new);
    float[][] knots =
        curves.stream().flatMap(curve -> Arrays.stream(curve.sums())).toArray(float[][]::new);
    int outputs = knots[0].length;
    stride = (outputs + BLOCK - 1) / BLOCK * BLOCK;
    inTile = IntStream.range(0, outputs).map(Tile::at).toArray();
    zeros = new float[outputs];
    starts = new int[curves.size() + 1];
    for (int i = 0; i < curves.size(); i++) {
      starts[i + 1] = starts[i] + curves.get(i).sums().length * BLOCK;
    }
    table = new float[Math.max(padded ? LARGE : 0, Tile.FIRST_LINE + knots.length * stride)];
    for (int knot = 0; knot < knots.length; knot++) {
      for (int output = 0; output < outputs; output += BLOCK) {
        System.arraycopy(knots[knot], output, table,
            blockAt(output) + knot * BLOCK, Math.min(BLOCK, outputs - output));
      }
    }
  }

  @Override
  public void apply(float[] inputs, float[] bias, float[] sums, Tile tile) {
    Arrays.fill(tile.sumsByRow, 0, Tile.ROWS * stride, 0);
    for (int first = 0; first < curves.length; first += Tile.MOST_CURVES) {
      int count = Math.min(Tile.MOST_CURVES, curves.length - first);
      for (int i = 0; i < count; i++) {
        locate(curves[first + i], starts[first + i], inputs, tile, i * Tile.ROWS);
      }
      for (int output = 0; output < stride; output += BLOCK) {
        addBlock(blockAt(output), output, count, tile.sumsByRow, tile);
      }
    }
    for (int row = 0; row < Tile.ROWS; row++) {
      tile.indices[row] = row * stride;
    }
    float[] turned = tile.sumsByUnit;
    kernel.gather(tile.sumsByRow, inTile, zeros, turned, tile);
    for (int at = 0, end = Tile.at(zeros.length); at < end; at++) {
      sums[at] += turned[at];
    }
  }

  /**
   * Writes where in a block each row's lower knot lies, and the upper knot's share. Among floats
   * with the sign bit set, the least as an integer is that nearest to 0. So an integer minimum
   * finds the nearest knot on one side, and with the signs flipped, that on the other.
   */
  private static void locate(Curve curve, int start, float[] inputs, Tile tile, int at) {
    float[] knots = curve.knots().values;
    int last = knots.length - 1;
    IntVector sign = IntVector.broadcast(INTS, Integer.MIN_VALUE);
    for (int row = 0; row < tile.count; row += LANES) {
      FloatVector x = FloatVector.fromArray(FLOATS, inputs, curve.flagInTile() + row)
          .mul(curve.whenMissing())
          .add(FloatVector.fromArray(FLOATS, inputs, Tile.at(curve.place()) + row));
      IntVector below = x.sub(knots[0]).reinterpretAsInts().or(sign);
      IntVector above = x.sub(knots[last]).reinterpretAsInts().or(sign);
      IntVector passed = IntVector.zero(INTS);
      for (int knot = 1; knot < last; knot++) {
        IntVector gap = FloatVector.broadcast(FLOATS, knots[knot]).sub(x).reinterpretAsInts();
        below = gap.min(below);
        above = gap.lanewise(XOR, sign).min(above);
        passed = gap.lanewise(LSHR, SIGN).add(passed);
      }
      FloatVector low = sign.or(below).reinterpretAsFloats();
      EXACT.cast(low.div(low.add(sign.or(above).reinterpretAsFloats())))
          .intoArray(tile.shares, at + row);
      IntVector.broadcast(INTS, BLOCK).mul(passed).add(start).intoArray(tile.segments, at + row);
    }
  }

  private int blockAt(int output) {
    return Tile.FIRST_LINE + output / BLOCK * starts[curves.length];
  }

  private void addBlock(int block, int output, int count, float[] sums, Tile tile) {
    for (int row = 0; row < tile.count; row++) {
      int to = row * stride + output;
      FloatVector s0 = FloatVector.fromArray(FLOATS, sums, to);
      FloatVector s1 = FloatVector.fromArray(FLOATS, sums, to + LANES);
      FloatVector s2 = FloatVector.fromArray(FLOATS, sums, to + 2 * LANES);
      FloatVector s3 = FloatVector.fromArray(FLOATS, sums, to + 3 * LANES);
      FloatVector s4 = FloatVector.fromArray(FLOATS, sums, to + 4 * LANES);
      FloatVector s5 = FloatVector.fromArray(FLOATS, sums, to + 5 * LANES);
      FloatVector s6 = FloatVector.fromArray(FLOATS, sums, to + 6 * LANES);
      FloatVector s7 = FloatVector.fromArray(FLOATS, sums, to + 7 * LANES);
      FloatVector s8 = FloatVector.fromArray(FLOATS, sums, to + 8 * LANES);
      FloatVector s9 = FloatVector.fromArray(FLOATS, sums, to + 9 * LANES);
      for (int curve = 0; curve < count; curve++) {
        int at = block + tile.segments[curve * Tile.ROWS + row];
        FloatVector v = FloatVector.broadcast(FLOATS, tile.shares[curve * Tile.ROWS + row]);
        FloatVector u = FloatVector.broadcast(FLOATS, 1).sub(v);
        s0 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK),
            u.fma(FloatVector.fromArray(FLOATS, table, at), s0));
        s1 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + LANES), s1));
        s2 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 2 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 2 * LANES), s2));
        s3 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 3 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 3 * LANES), s3));
        s4 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 4 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 4 * LANES), s4));
        s5 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 5 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 5 * LANES), s5));
        s6 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 6 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 6 * LANES), s6));
        s7 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 7 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 7 * LANES), s7));
        s8 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 8 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 8 * LANES), s8));
        s9 = v.fma(FloatVector.fromArray(FLOATS, table, at + BLOCK + 9 * LANES),
            u.fma(FloatVector.fromArray(FLOATS, table, at + 9 * LANES), s9));
      }
      EXACT.cast(s0).intoArray(sums, to);
      EXACT.cast(s1).intoArray(sums, to + LANES);
      EXACT.cast(s2).intoArray(sums, to + 2 * LANES);
      EXACT.cast(s3).intoArray(sums, to + 3 * LANES);
      EXACT.cast(s4).intoArray(sums, to + 4 * LANES);
      EXACT.cast(s5).intoArray(sums, to + 5 * LANES);
      EXACT.cast(s6).intoArray(sums, to + 6 * LANES);
      EXACT.cast(s7).intoArray(sums, to + 7 * LANES);
      EXACT.cast(s8).intoArray(sums, to + 8 * LANES);
      EXACT.cast(s9).intoArray(sums, to + 9 * LANES);
    }
  }
}
