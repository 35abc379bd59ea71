package rankloop.scorer.transforms;

/**
 * The last step of normalising, in float32: (x - centre - rest) * factor, clipped to [min, max],
 * which holds 0. NaN becomes 0. The centre is in two parts, so that a value close to it loses no
 * digits.
 */
public record Scaling(float centre, float rest, float factor, float min, float max) {
  private static final double RANGE = 1e30;

  /** Returns the one that only clips to [-limit, limit]. */
  public static Scaling clipping(double limit) {
    return new Scaling(0, 0, 1, (float) -limit, (float) limit);
  }

  /** Returns one bin of a piecewise-linear encoding: (x - from) / (to - from), within [0, 1]. */
  public static Scaling bin(float from, float to) {
    return new Scaling(from, 0, (float) (1 / ((double) to - from)), -0f, 1);
  }

  /**
   * Returns the scaling that does all of a transform, if there is one, or else null. It is twice as
   * fast as float64 and may differ in the last two bits, which a tree's threshold would not bear.
   */
  public static Scaling of(Transform transform, double limit) {
    if (transform instanceof Transform.Standard standard && Math.abs(standard.centre()) < RANGE
        && standard.factor() < RANGE && standard.factor() > 1 / RANGE) {
      float centre = (float) standard.centre();
      float rest = (float) (standard.centre() - centre);
      return new Scaling(centre, rest, (float) standard.factor(), (float) -limit, (float) limit);
    }
    return null;
  }

  public float apply(float value) {
    float scaled = (value - centre - rest) * factor;
    if (Float.isNaN(scaled)) {
      return 0;
    }
    return scaled > max ? max : scaled < min ? min : scaled;
  }
}
