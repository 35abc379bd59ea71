package rankloop.scorer.kernels;

import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.F2D;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.XOR;
import static rankloop.scorer.kernels.VectorKernel.DOUBLES;
import static rankloop.scorer.kernels.VectorKernel.EXACT_HALF;
import static rankloop.scorer.kernels.VectorKernel.HALF;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.LongVector;
import rankloop.scorer.transforms.SignedLog;
import rankloop.scorer.transforms.Transform.Logarithmic;

/** The logarithmic transform, step for step as {@link SignedLog} takes it. */
record VectorLog(Logarithmic transform) {
  private static final int LANES = DOUBLES.length();
  // AVX2 cannot convert a long. A small one is the fraction of this number, plus itself.
  private static final double SHIFTER = 0x1p52;
  private static final long SHIFTER_BITS = Double.doubleToLongBits(SHIFTER);

  /**
   * Writes {@link SignedLog}'s s, and a tile further on its e log 2, each with the value's sign. As
   * one loop with the series, the steps would be too long a chain for the processor to overlap.
   */
  static void reduce(float[] raw, int start, Tile tile, int at) {
    double[] parts = tile.doubles;
    for (int row = 0; row < tile.count; row += LANES) {
      var x = (DoubleVector) FloatVector.fromArray(HALF, raw, start + row)
          .convertShape(F2D, DOUBLES, 0);
      DoubleVector size = x.abs();
      LongVector sign = x.reinterpretAsLongs().and(Long.MIN_VALUE);
      LongVector bits =
          size.add(1).reinterpretAsLongs().add(SignedLog.ONE - SignedLog.ROOT_OF_HALF);
      DoubleVector f = bits.and(SignedLog.FRACTION).add(SignedLog.ROOT_OF_HALF)
          .reinterpretAsDoubles().sub(1).blend(size, size.lt(SignedLog.SMALL));
      f.div(f.add(2)).reinterpretAsLongs().lanewise(XOR, sign).reinterpretAsDoubles()
          .intoArray(parts, row);
      DoubleVector whole = bits.lanewise(LSHR, SignedLog.FRACTION_BITS).or(SHIFTER_BITS)
          .reinterpretAsDoubles().sub(SHIFTER + Double.MAX_EXPONENT).mul(SignedLog.LOG_OF_TWO);
      size.blend(whole, size.lt(Double.POSITIVE_INFINITY)).reinterpretAsLongs().lanewise(XOR, sign)
          .reinterpretAsDoubles().intoArray(parts, Tile.ROWS + row);
    }
  }

  /** Turns what {@link #reduce} wrote into the tile's input. */
  void sumSeries(float[] raw, int start, Tile tile, int at) {
    double[] parts = tile.doubles;
    double centre = transform.centre();
    double factor = transform.factor();
    for (int row = 0; row < tile.count; row += LANES) {
      DoubleVector s = DoubleVector.fromArray(DOUBLES, parts, row);
      DoubleVector z = s.mul(s);
      DoubleVector z2 = z.mul(z);
      DoubleVector z4 = z2.mul(z2);
      DoubleVector low = z.mul(2.0 / 3).add(2).add(z.mul(2.0 / 7).add(2.0 / 5).mul(z2));
      DoubleVector middle = z.mul(2.0 / 11).add(2.0 / 9).add(z.mul(2.0 / 15).add(2.0 / 13).mul(z2));
      DoubleVector high = z.mul(2.0 / 19).add(2.0 / 17);
      DoubleVector y = DoubleVector.fromArray(DOUBLES, parts, Tile.ROWS + row)
          .add(low.add(middle.add(high.mul(z4)).mul(z4)).mul(s)).sub(centre).mul(factor);
      EXACT_HALF.cast(y.convertShape(D2F, HALF, 0)).intoArray(tile.inputs, at + row);
    }
  }
}
