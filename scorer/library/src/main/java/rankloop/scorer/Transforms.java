package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import rankloop.proto.Logarithmic;
import rankloop.proto.NumericFeature;
import rankloop.proto.Quantile;
import rankloop.proto.Standard;

/** The ways to normalise a number. None gives NaN for a number, not even for an infinity. */
final class Transforms {
  private Transforms() {}

  static DoubleUnaryOperator read(NumericFeature feature) throws InvalidModelException {
    String place = "feature " + feature.getName();
    return switch (feature.getTransformCase()) {
      case STANDARD -> standard(feature.getStandard(), place);
      case LOGARITHMIC -> logarithmic(feature.getLogarithmic(), place);
      case QUANTILE -> quantile(feature.getQuantile(), place);
      case TRANSFORM_NOT_SET ->
          throw new InvalidModelException(place + ": no transform that this scorer knows");
    };
  }

  private static DoubleUnaryOperator standard(Standard transform, String place)
      throws InvalidModelException {
    double mean = transform.getMean();
    double scale = transform.getScale();
    checkCentreAndScale(mean, scale, place);
    return x -> (x - mean) / scale;
  }

  private static DoubleUnaryOperator logarithmic(Logarithmic transform, String place)
      throws InvalidModelException {
    double centre = signedLog(transform.getMedian());
    double scale = transform.getScale();
    checkCentreAndScale(centre, scale, place);
    return x -> (signedLog(x) - centre) / scale;
  }

  private static DoubleUnaryOperator quantile(Quantile transform, String place)
      throws InvalidModelException {
    double[] knots = finite(transform.getKnotsList(), place);
    double[] levels = finite(transform.getLevelsList(), place);
    require(knots.length > 0 && knots.length == levels.length,
        "%s: expected as many knots as levels and at least one, found %d and %d",
        place, knots.length, levels.length);
    for (int i = 1; i < knots.length; i++) {
      require(knots[i - 1] < knots[i], "%s: the knots do not rise strictly", place);
    }
    return x -> interpolate(x, knots, levels);
  }

  private static double interpolate(double x, double[] knots, double[] levels) {
    int last = knots.length - 1;
    if (x <= knots[0]) {
      return levels[0];
    }
    if (x >= knots[last]) {
      return levels[last];
    }
    int found = Arrays.binarySearch(knots, x);
    if (found >= 0) {
      return levels[found];
    }
    int above = -found - 1;
    double share = (x - knots[above - 1]) / (knots[above] - knots[above - 1]);
    return (1 - share) * levels[above - 1] + share * levels[above];
  }

  /** StrictMath gives the same bits before and after compilation, so equal rows always tie. */
  static double signedLog(double x) {
    return Math.copySign(StrictMath.log1p(Math.abs(x)), x);
  }

  private static void checkCentreAndScale(double centre, double scale, String place)
      throws InvalidModelException {
    require(Double.isFinite(centre), "%s: the centre is not finite", place);
    require(Double.isFinite(scale) && scale > 0,
        "%s: expected a finite scale above 0, found %s", place, scale);
  }

  private static double[] finite(List<Double> values, String place) throws InvalidModelException {
    double[] result = values.stream().mapToDouble(Double::doubleValue).toArray();
    require(Arrays.stream(result).allMatch(Double::isFinite),
        "%s: a knot or level is not finite", place);
    return result;
  }
}
