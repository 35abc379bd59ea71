package rankloop.scorer.networks;

import static rankloop.scorer.modelfile.Checks.require;

import rankloop.proto.Activation;
import rankloop.scorer.InvalidModelException;

/** An activation function, as model.proto defines it. */
final class ActivationFunction {
  // Of formula 7.1.26 in Abramowitz and Stegun, whose error function is within 1.5e-7.
  private static final double ERF_P = 0.3275911;
  private static final double[] ERF_TERMS =
      {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592};
  private static final double TWICE_ROOT_OF_2_OVER_PI = 2 * Math.sqrt(2 / Math.PI);

  private final Activation.Function function;
  private final float alpha;

  ActivationFunction(Activation message, String name) throws InvalidModelException {
    function = message.getFunction();
    alpha = message.getAlpha();
    require(function != Activation.Function.UNRECOGNIZED, "%s: an unknown activation", name);
    require(Float.isFinite(alpha), "%s: alpha is not finite", name);
  }

  /** Returns the largest magnitude of its value, given that of its argument. */
  double bound(double argument) {
    return switch (function) {
      case SIGMOID, TANH -> 1;
      case SOFTPLUS -> argument + 1;
      default -> argument * Math.max(1, Math.abs(alpha));
    };
  }

  void apply(float[] x, float[] out, int start, int end) {
    if (function == Activation.Function.RELU) {
      // Without a branch, so that the JIT compiler vectorises it.
      for (int at = start; at < end; at++) {
        out[at] = Math.max(x[at], 0) + alpha * Math.min(x[at], 0);
      }
      return;
    }
    for (int at = start; at < end; at++) {
      out[at] = (float) smooth(x[at]);
    }
  }

  private double smooth(double x) {
    return switch (function) {
      case ELU -> x > 0 ? x : alpha * (Math.exp(x) - 1);
      case SIGMOID -> sigmoid(x);
      case TANH -> 2 * sigmoid(2 * x) - 1;
      case SILU -> x * sigmoid(x);
      case SOFTPLUS -> Math.max(x, 0) + Math.log(1 + Math.exp(-Math.abs(x)));
      case GELU -> x * normalCdf(x);
      case GELU_TANH -> x * sigmoid(TWICE_ROOT_OF_2_OVER_PI * (x + 0.044715 * x * x * x));
      default -> throw new AssertionError(function);
    };
  }

  private static double sigmoid(double x) {
    return 1 / (1 + Math.exp(-x));
  }

  private static double normalCdf(double x) {
    double t = 1 / (1 + ERF_P * Math.abs(x) / Math.sqrt(2));
    double series = 0;
    for (double term : ERF_TERMS) {
      series = (series + term) * t;
    }
    double tail = series * Math.exp(-x * x / 2) / 2;
    return x < 0 ? tail : 1 - tail;
  }
}
