package rankloop.scorer;

/**
 * The last step of normalising, in float32: take off a centre, multiply, clip, and turn NaN into 0.
 * The centre is in two parts, so that a value close to it loses no digits.
 */
record Scaling(float centre, float rest, float factor, float limit) {
  private static final double RANGE = 1e30;

  static Scaling clipping(double limit) {
    return new Scaling(0, 0, 1, (float) limit);
  }

  /**
   * Returns the scaling that does all of a transform, if there is one, or else null. It is twice as
   * fast as float64 and may differ in the last two bits, which a tree's threshold would not bear.
   */
  static Scaling of(Transform transform, double limit) {
    if (transform instanceof Transform.Linear linear && Math.abs(linear.centre()) < RANGE
        && linear.factor() < RANGE && linear.factor() > 1 / RANGE) {
      float centre = (float) linear.centre();
      return new Scaling(
          centre, (float) (linear.centre() - centre), (float) linear.factor(), (float) limit);
    }
    return null;
  }

  float apply(float value) {
    float scaled = (value - centre - rest) * factor;
    if (Float.isNaN(scaled)) {
      return 0;
    }
    return Math.abs(scaled) > limit ? Math.copySign(limit, scaled) : scaled;
  }
}
