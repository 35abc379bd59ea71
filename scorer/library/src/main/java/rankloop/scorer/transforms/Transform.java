package rankloop.scorer.transforms;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import rankloop.proto.NumericFeature;
import rankloop.scorer.InvalidModelException;

/** The ways to normalise a number. Each gives NaN for NaN alone, not even for an infinity. */
public sealed interface Transform {
  /** Writes {@code count} values, transformed and rounded, to {@code to}. */
  void apply(float[] raw, int start, int count, float[] to, int at);

  /** Returns the transform that the model file gives a feature, checked. */
  static Transform read(NumericFeature feature) throws InvalidModelException {
    String name = "feature " + feature.getName();
    return switch (feature.getTransformCase()) {
      case STANDARD -> new Standard(centre(feature.getStandard().getMean(), name),
          factor(feature.getStandard().getScale(), name));
      case LOGARITHMIC -> new Logarithmic(
          centre(SignedLog.of(feature.getLogarithmic().getMedian()), name),
          factor(feature.getLogarithmic().getScale(), name));
      case QUANTILE -> Quantile.read(feature, name);
      case TRANSFORM_NOT_SET ->
          throw new InvalidModelException(name + ": no transform that this scorer knows");
    };
  }

  /** Standardisation: (x - mean) / scale, with the mean as centre and 1 / scale as factor. */
  record Standard(double centre, double factor) implements Transform {
    @Override
    public void apply(float[] raw, int start, int count, float[] to, int at) {
      for (int row = 0; row < count; row++) {
        to[at + row] = (float) ((raw[start + row] - centre) * factor);
      }
    }
  }

  /** (L(x) - L(median)) / scale, where L is {@link SignedLog} and the centre is L(median). */
  record Logarithmic(double centre, double factor) implements Transform {
    @Override
    public void apply(float[] raw, int start, int count, float[] to, int at) {
      for (int row = 0; row < count; row++) {
        to[at + row] = (float) ((SignedLog.of(raw[start + row]) - centre) * factor);
      }
    }
  }

  /**
   * The quantile transform: linear between the points (knot, level), and flat beyond the ends.
   *
   * @param before for each knot, the last float below it
   * @param starts for each number of knots that a value can have reached, the last of those; the
   *     two other arrays have its level, and the slope from there
   */
  record Quantile(SortedFloats before, double[] starts, double[] levels, double[] slopes)
      implements Transform {
    static Quantile read(NumericFeature feature, String name) throws InvalidModelException {
      double[] knots = finite(feature.getQuantile().getKnotsList(), name);
      double[] levels = finite(feature.getQuantile().getLevelsList(), name);
      require(knots.length > 0 && knots.length == levels.length,
          "%s: expected as many knots as levels and at least one, found %d and %d",
          name, knots.length, levels.length);
      float[] before = new float[knots.length];
      double[] slopes = new double[knots.length + 1];
      for (int i = 0; i < knots.length; i++) {
        float nearest = (float) knots[i];
        before[i] = nearest < knots[i] ? nearest : Math.nextDown(nearest);
        if (i > 0) {
          require(knots[i - 1] < knots[i], "%s: the knots do not rise strictly", name);
          slopes[i] = (levels[i] - levels[i - 1]) / (knots[i] - knots[i - 1]);
          require(Double.isFinite(slopes[i]), "%s: the levels are too steep", name);
        }
      }
      return new Quantile(new SortedFloats(before), firstTwice(knots), firstTwice(levels), slopes);
    }

    @Override
    public void apply(float[] raw, int start, int count, float[] to, int at) {
      for (int row = 0; row < count; row++) {
        float x = raw[start + row];
        // The outer lines are flat, and 0 times an infinity would be NaN.
        to[at + row] = (float) onLine(before.countBelow(x), Float.isInfinite(x) ? 0 : x);
      }
    }

    public double onLine(int line, double x) {
      return slopes[line] * (x - starts[line]) + levels[line];
    }

    private static double[] firstTwice(double[] values) {
      return DoubleStream.concat(DoubleStream.of(values[0]), DoubleStream.of(values)).toArray();
    }
  }

  private static double centre(double centre, String name) throws InvalidModelException {
    require(Double.isFinite(centre), "%s: the centre is not finite", name);
    return centre;
  }

  /** Dividing each value would take twice as long, for a last bit that rounding drops. */
  private static double factor(double scale, String name) throws InvalidModelException {
    require(Double.isFinite(scale) && scale > 0,
        "%s: expected a finite scale above 0, found %s", name, scale);
    return Math.min(1 / scale, Double.MAX_VALUE);
  }

  private static double[] finite(List<Double> values, String name) throws InvalidModelException {
    double[] result = values.stream().mapToDouble(Double::doubleValue).toArray();
    require(Arrays.stream(result).allMatch(Double::isFinite),
        "%s: a knot or level is not finite", name);
    return result;
  }
}
