package rankloop.scorer.kernels;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static rankloop.scorer.kernels.VectorKernel.FLOATS;
import static rankloop.scorer.kernels.VectorKernel.INTS;
import static rankloop.scorer.kernels.VectorKernel.LANES;
import static rankloop.scorer.kernels.VectorKernel.SIGN;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * Tests a subtree's splits for four vectors of rows at a time. It spreads a sign bit over its lane
 * in place of comparing, since JDK 17 moves each of AVX-512's masks through a vector. Each method
 * is longer than the 325 bytes that the compiler will inline.
 */
final class VectorTrees {
  static final int ROWS = 4 * LANES;

  private VectorTrees() {}

  /** Writes the exits that the splits by a threshold leave. */
  static void byThreshold(Subtrees forest, int subtree, float[] inputs, int row, int[] exits) {
    IntVector a = IntVector.broadcast(INTS, forest.closed()[subtree]);
    IntVector b = a;
    IntVector c = a;
    IntVector d = a;
    Subtrees.Splits splits = forest.byThreshold();
    int[] places = splits.inputs();
    float[] thresholds = splits.operands();
    int[] leftExits = splits.leftExits();
    int end = splits.starts()[subtree + 1];
    for (int split = splits.starts()[subtree]; split < end; split++) {
      int at = places[split] + row;
      FloatVector threshold = FloatVector.broadcast(FLOATS, thresholds[split]);
      IntVector left = IntVector.broadcast(INTS, leftExits[split]);
      a = threshold.sub(FloatVector.fromArray(FLOATS, inputs, at))
          .reinterpretAsInts().lanewise(ASHR, SIGN).and(left).or(a);
      b = threshold.sub(FloatVector.fromArray(FLOATS, inputs, at + LANES))
          .reinterpretAsInts().lanewise(ASHR, SIGN).and(left).or(b);
      c = threshold.sub(FloatVector.fromArray(FLOATS, inputs, at + 2 * LANES))
          .reinterpretAsInts().lanewise(ASHR, SIGN).and(left).or(c);
      d = threshold.sub(FloatVector.fromArray(FLOATS, inputs, at + 3 * LANES))
          .reinterpretAsInts().lanewise(ASHR, SIGN).and(left).or(d);
    }
    IntVector all = IntVector.broadcast(INTS, -1);
    all.sub(a).intoArray(exits, row);
    all.sub(b).intoArray(exits, row + LANES);
    all.sub(c).intoArray(exits, row + 2 * LANES);
    all.sub(d).intoArray(exits, row + 3 * LANES);
  }

  /** Takes out of those the exits that the splits by categories rule out. */
  static void byCategories(Subtrees forest, int subtree, int[] memberships, int row, int[] exits) {
    IntVector all = IntVector.broadcast(INTS, -1);
    IntVector a = all.sub(IntVector.fromArray(INTS, exits, row));
    IntVector b = all.sub(IntVector.fromArray(INTS, exits, row + LANES));
    IntVector c = all.sub(IntVector.fromArray(INTS, exits, row + 2 * LANES));
    IntVector d = all.sub(IntVector.fromArray(INTS, exits, row + 3 * LANES));
    Subtrees.Splits splits = forest.byCategories();
    for (int split = splits.starts()[subtree]; split < splits.starts()[subtree + 1]; split++) {
      int at = splits.inputs()[split] + row;
      int shift = (int) splits.operands()[split];
      IntVector left = IntVector.broadcast(INTS, splits.leftExits()[split]);
      a = IntVector.fromArray(INTS, memberships, at)
          .lanewise(LSHL, shift).lanewise(ASHR, SIGN).and(left).or(a);
      b = IntVector.fromArray(INTS, memberships, at + LANES)
          .lanewise(LSHL, shift).lanewise(ASHR, SIGN).and(left).or(b);
      c = IntVector.fromArray(INTS, memberships, at + 2 * LANES)
          .lanewise(LSHL, shift).lanewise(ASHR, SIGN).and(left).or(c);
      d = IntVector.fromArray(INTS, memberships, at + 3 * LANES)
          .lanewise(LSHL, shift).lanewise(ASHR, SIGN).and(left).or(d);
    }
    all.sub(a).intoArray(exits, row);
    all.sub(b).intoArray(exits, row + LANES);
    all.sub(c).intoArray(exits, row + 2 * LANES);
    all.sub(d).intoArray(exits, row + 3 * LANES);
  }
}
