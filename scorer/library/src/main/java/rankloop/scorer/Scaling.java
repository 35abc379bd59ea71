package rankloop.scorer;

/**
 * The last step of normalising, in float32: take off a centre, multiply, clip, and turn NaN into 0.
 * The centre is in two parts, so that a value close to it loses no digits.
 */
record Scaling(float centre, float rest, float factor, float least, float most) {
  private static final double RANGE = 1e30;

  static Scaling clipping(double limit) {
    return new Scaling(0, 0, 1, (float) -limit, (float) limit);
  }

  /** Returns the one that rises from 0 to 1 between two edges. */
  static Scaling piece(float from, float to) {
    return new Scaling(from, 0, (float) (1 / ((double) to - from)), 0, 1);
  }

  /**
   * Returns the scaling that does all of a transform, if there is one, or else null. It is twice as
   * fast as float64 and may differ in the last two bits, which a tree's threshold would not bear.
   */
  static Scaling of(Transform transform, double limit) {
    if (transform instanceof Transform.Linear linear && Math.abs(linear.centre()) < RANGE
        && linear.factor() < RANGE && linear.factor() > 1 / RANGE) {
      float centre = (float) linear.centre();
      float rest = (float) (linear.centre() - centre);
      return new Scaling(centre, rest, (float) linear.factor(), (float) -limit, (float) limit);
    }
    return null;
  }

  float apply(float value) {
    float scaled = (value - centre - rest) * factor;
    if (Float.isNaN(scaled)) {
      return 0;
    }
    return scaled > most ? most : scaled < least ? least : scaled;
  }
}
