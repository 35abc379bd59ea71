package rankloop.scorer.kernels;

import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.F2D;
import static rankloop.scorer.kernels.VectorKernel.DOUBLES;
import static rankloop.scorer.kernels.VectorKernel.EXACT_HALF;
import static rankloop.scorer.kernels.VectorKernel.HALF;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import rankloop.scorer.transforms.Transform.Standard;

/** The standard transform, in float64. */
record VectorStandard(Standard transform) implements Kernel.Transformer {
  @Override
  public void apply(float[] raw, int start, Tile tile, int at) {
    double centre = transform.centre();
    double factor = transform.factor();
    for (int row = 0; row < tile.count; row += DOUBLES.length()) {
      var x = (DoubleVector) FloatVector.fromArray(HALF, raw, start + row)
          .convertShape(F2D, DOUBLES, 0);
      EXACT_HALF.cast(x.sub(centre).mul(factor).convertShape(D2F, HALF, 0))
          .intoArray(tile.inputs, at + row);
    }
  }
}
