package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import rankloop.proto.Layer;

/**
 * One dense layer, applied to a tile laid out as {@code [unit][row]}.
 *
 * <p>The inner loops run along the rows, with one index into whole arrays, which is the shape that
 * the JIT compiler turns into vector instructions. Each row is a lane of its own and sums its terms
 * in the same order, so a score does not depend on the rows around it.
 */
final class DenseLayer {
  private final float[][] weightsOfOutput;
  private final float[] bias;
  private final boolean rectified;

  DenseLayer(Layer layer, int inputs, boolean rectified, String place)
      throws InvalidModelException {
    this.rectified = rectified;
    weightsOfOutput = Matrices.columns(layer.getWeights(), inputs, place);
    require(layer.getBiasCount() == weightsOfOutput.length, "%s: expected %d biases, found %d",
        place, weightsOfOutput.length, layer.getBiasCount());
    bias = new float[weightsOfOutput.length];
    for (int output = 0; output < bias.length; output++) {
      bias[output] = layer.getBias(output);
      require(Float.isFinite(bias[output]), "%s: a bias is not finite", place);
    }
  }

  /** Returns the largest magnitude of each output, given that of each input. */
  double[] limits(double[] inputLimits) {
    double[] limits = new double[bias.length];
    for (int output = 0; output < limits.length; output++) {
      limits[output] = Math.abs(bias[output]);
      for (int input = 0; input < inputLimits.length; input++) {
        limits[output] += inputLimits[input] * Math.abs(weightsOfOutput[output][input]);
      }
    }
    return limits;
  }

  void apply(float[][] inputs, float[][] outputs, int count) {
    for (int output = 0; output < bias.length; output++) {
      float[] weights = weightsOfOutput[output];
      float[] sums = outputs[output];
      Arrays.fill(sums, 0, count, bias[output]);
      int input = 0;
      for (; input + 4 <= weights.length; input += 4) {
        addFour(sums, inputs, weights, input, count);
      }
      for (; input < weights.length; input++) {
        addOne(sums, inputs[input], weights[input], count);
      }
      if (rectified) {
        rectify(sums, count);
      }
    }
  }

  /** Four inputs a pass load and store the sums a quarter as often. */
  private static void addFour(float[] sums, float[][] inputs, float[] weights, int at, int count) {
    float[] x0 = inputs[at];
    float[] x1 = inputs[at + 1];
    float[] x2 = inputs[at + 2];
    float[] x3 = inputs[at + 3];
    float w0 = weights[at];
    float w1 = weights[at + 1];
    float w2 = weights[at + 2];
    float w3 = weights[at + 3];
    for (int row = 0; row < count; row++) {
      sums[row] += (w0 * x0[row] + w1 * x1[row]) + (w2 * x2[row] + w3 * x3[row]);
    }
  }

  private static void addOne(float[] sums, float[] x, float weight, int count) {
    for (int row = 0; row < count; row++) {
      sums[row] += weight * x[row];
    }
  }

  private static void rectify(float[] sums, int count) {
    for (int row = 0; row < count; row++) {
      sums[row] = Math.max(sums[row], 0f);
    }
  }
}
