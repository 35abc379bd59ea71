package rankloop.benchmarks;

import java.util.concurrent.Callable;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/** The core's peak rate: a million multiply-adds in registers, in chains enough to fill it. */
final class Peak implements Callable<float[]> {
  private static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
  private static final int CHAINS = 10;
  private static final int STEPS = 1_000_000 / CHAINS / FLOATS.length();

  private final float[] values = new float[FLOATS.length() + CHAINS];

  @Override
  public float[] call() {
    FloatVector x = FloatVector.fromArray(FLOATS, values, CHAINS);
    FloatVector s0 = FloatVector.fromArray(FLOATS, values, 0);
    FloatVector s1 = FloatVector.fromArray(FLOATS, values, 1);
    FloatVector s2 = FloatVector.fromArray(FLOATS, values, 2);
    FloatVector s3 = FloatVector.fromArray(FLOATS, values, 3);
    FloatVector s4 = FloatVector.fromArray(FLOATS, values, 4);
    FloatVector s5 = FloatVector.fromArray(FLOATS, values, 5);
    FloatVector s6 = FloatVector.fromArray(FLOATS, values, 6);
    FloatVector s7 = FloatVector.fromArray(FLOATS, values, 7);
    FloatVector s8 = FloatVector.fromArray(FLOATS, values, 8);
    FloatVector s9 = FloatVector.fromArray(FLOATS, values, 9);
    for (int step = 0; step < STEPS; step++) {
      s0 = x.fma(x, s0);
      s1 = x.fma(x, s1);
      s2 = x.fma(x, s2);
      s3 = x.fma(x, s3);
      s4 = x.fma(x, s4);
      s5 = x.fma(x, s5);
      s6 = x.fma(x, s6);
      s7 = x.fma(x, s7);
      s8 = x.fma(x, s8);
      s9 = x.fma(x, s9);
    }
    s0.add(s1).add(s2).add(s3).add(s4).add(s5).add(s6).add(s7).add(s8).add(s9)
        .intoArray(values, 0);
    return values;
  }
}
