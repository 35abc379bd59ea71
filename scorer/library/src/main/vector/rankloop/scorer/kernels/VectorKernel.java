package rankloop.scorer.kernels;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.XOR;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;
import rankloop.scorer.transforms.Scaling;
import rankloop.scorer.transforms.Transform;

/**
 * The loops on the Vector API, with a row in each lane.
 *
 * <p>Two rules keep vectors off the heap, where they cost thirty times as much. No method takes or
 * returns one, since the compiler may choose not to inline it. And floats that a loop carries, or
 * that a broadcast or a conversion gives, are cast to {@link #EXACT} before they are stored: the
 * compiler does not know their class, and cannot guess it once the process has used vectors of two
 * sizes. The bytes a call that bench-scorer prints show a breach of either.
 */
final class VectorKernel implements Kernel {
  static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
  static final Class<? extends FloatVector> EXACT = FloatVector.zero(FLOATS).getClass();
  static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED;
  static final VectorSpecies<Double> DOUBLES = DoubleVector.SPECIES_PREFERRED;
  /** As many floats as there are {@link #DOUBLES}. */
  static final VectorSpecies<Float> HALF =
      VectorSpecies.of(float.class, VectorShape.forBitSize(DOUBLES.vectorBitSize() / 2));
  static final Class<? extends FloatVector> EXACT_HALF = FloatVector.zero(HALF).getClass();
  static final int LANES = FLOATS.length();
  /** The shift that brings a sign bit down. */
  static final int SIGN = Integer.SIZE - 1;

  private static final int NARROWEST_BITS = 128;
  private static final int INFINITY = Float.floatToRawIntBits(Float.POSITIVE_INFINITY);

  private static final Kernel PLAIN = new PlainKernel();
  // One for the process: each new method handle is compiled anew.
  private static final NoInlineKernel NOT_INLINED = new NoInlineKernel(new VectorKernel());

  private VectorKernel() {}

  /**
   * Returns this kernel, unless the Vector API would be emulated, which is a hundred times as slow
   * as plain loops: that is so without the optimising compiler, or without a fused multiply-add.
   */
  static Kernel createIfFast() {
    var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
    boolean fast = options.getVMOption("UseFMA").getValue().equals("true")
        && options.getVMOption("TieredStopAtLevel").getValue().equals("4")
        && options.getVMOption("UseCompiler").getValue().equals("true")
        && FLOATS.vectorBitSize() >= NARROWEST_BITS && 2 * LANES <= Tile.WIDEST_PANEL
        && INTS.length() == LANES;
    return fast ? NOT_INLINED : PLAIN;
  }

  @Override
  public Product product(float[][] weights, int[] places, boolean relu) {
    return new VectorProduct(weights, places, relu);
  }

  @Override
  public Product product(List<Curve> curves, boolean forEachCandidate) {
    return new VectorCurves(curves, forEachCandidate, NOT_INLINED);
  }

  @Override
  public Transformer transformer(Transform transform) {
    // Processors with two doubles to a vector gain little, and not every JDK converts so few.
    if (DOUBLES.length() >= 4) {
      if (transform instanceof Transform.Standard standard) {
        return NOT_INLINED.inSteps(new VectorStandard(standard));
      } else if (transform instanceof Transform.Logarithmic log) {
        return NOT_INLINED.inSteps(VectorLog::reduce, new VectorLog(log)::sumSeries);
      } else if (transform instanceof Transform.Quantile ranks && VectorQuantile.takes(ranks)) {
        var quantile = new VectorQuantile(ranks);
        return NOT_INLINED.inSteps(
            quantile::findLines, VectorQuantile::widen, quantile::interpolate);
      }
    }
    return PLAIN.transformer(transform);
  }

  /**
   * It compares bits as integers, which needs no mask: beyond an infinity's lie NaN's, and those
   * of floats with one sign rise with their magnitude. It is longer than the 325 bytes that the
   * compiler will inline.
   */
  @Override
  public void scale(Scaling scaling, float[] from, int start, Tile tile, int at, int flags) {
    IntVector infinity = IntVector.broadcast(INTS, INFINITY);
    IntVector magnitude = IntVector.broadcast(INTS, Integer.MAX_VALUE);
    IntVector one = IntVector.broadcast(INTS, Float.floatToRawIntBits(1));
    IntVector sign = IntVector.broadcast(INTS, Integer.MIN_VALUE);
    for (int row = 0; flags != -1 && row < tile.count; row += LANES) {
      IntVector bits = FloatVector.fromArray(FLOATS, from, start + row).reinterpretAsInts();
      IntVector flag = infinity.sub(bits.and(magnitude)).lanewise(ASHR, SIGN).and(one);
      EXACT.cast(flag.reinterpretAsFloats()).intoArray(tile.inputs, flags + row);
    }
    FloatVector centre = FloatVector.broadcast(FLOATS, scaling.centre());
    FloatVector rest = FloatVector.broadcast(FLOATS, scaling.rest());
    FloatVector factor = FloatVector.broadcast(FLOATS, scaling.factor());
    IntVector above = IntVector.broadcast(INTS, Float.floatToRawIntBits(scaling.max()));
    IntVector below = IntVector.broadcast(INTS, Float.floatToRawIntBits(Math.abs(scaling.min())));
    IntVector nan = IntVector.broadcast(INTS, INFINITY + 1);
    for (int row = 0; row < tile.count; row += LANES) {
      IntVector bits = FloatVector.fromArray(FLOATS, from, start + row)
          .sub(centre).sub(rest).mul(factor).reinterpretAsInts();
      IntVector isNumber = bits.and(magnitude).sub(nan).lanewise(ASHR, SIGN);
      IntVector clipped = bits.min(above).lanewise(XOR, sign).min(below).lanewise(XOR, sign);
      EXACT.cast(clipped.and(isNumber).reinterpretAsFloats()).intoArray(tile.inputs, at + row);
    }
  }

  @Override
  public void gather(float[] table, int[] inTile, float[] shared, float[] to, Tile tile) {
    int edge = VectorGather.UNITS;
    int end = inTile.length - edge;
    if (LANES < VectorGather.ROWS || end < 2 * edge) {
      PLAIN.gather(table, inTile, shared, to, tile);
      return;
    }
    PlainKernel.gather(table, inTile, shared, to, tile, 0, edge);
    for (int row = 0; row < tile.count; row += VectorGather.ROWS) {
      VectorGather.gather(table, tile.indices, row, inTile, shared, to);
    }
    PlainKernel.gather(table, inTile, shared, to, tile, end, inTile.length);
  }

  @Override
  public void findExits(Subtrees forest, int subtree, Tile tile, int[] exits) {
    int[] starts = forest.byCategories().starts();
    for (int row = 0; row < tile.count; row += VectorTrees.ROWS) {
      VectorTrees.byThreshold(forest, subtree, tile.inputs, row, exits);
      if (starts[subtree] < starts[subtree + 1]) {
        VectorTrees.byCategories(forest, subtree, tile.memberships, row, exits);
      }
    }
  }

  @Override
  public float distance(float[] point, float[] table, int at, Tile tile) {
    FloatVector squares = FloatVector.zero(FLOATS);
    int whole = FLOATS.loopBound(point.length);
    for (int i = 0; i < whole; i += LANES) {
      FloatVector gap =
          FloatVector.fromArray(FLOATS, point, i).sub(FloatVector.fromArray(FLOATS, table, at + i));
      squares = gap.fma(gap, squares);
    }
    // The order in which reduceLanes adds may change when it is compiled.
    EXACT.cast(squares).intoArray(tile.sums, 0);
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++) {
      sum += tile.sums[lane];
    }
    for (int i = whole; i < point.length; i++) {
      sum += (point[i] - table[at + i]) * (point[i] - table[at + i]);
    }
    return sum;
  }
}
