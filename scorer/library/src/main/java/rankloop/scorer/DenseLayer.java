package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import rankloop.proto.Layer;

/** One dense layer's numbers, checked. */
final class DenseLayer {
  /** As {@code [output][input]}. */
  final float[][] weights;
  final float[] bias;

  DenseLayer(Layer layer, int inputs, String name) throws InvalidModelException {
    weights = Matrices.columns(layer.getWeights(), inputs, name);
    bias = Matrices.finite(layer.getBiasList(), name + ": a bias");
    require(bias.length == weights.length,
        "%s: expected %d biases, found %d", name, weights.length, bias.length);
  }

  /** Returns the largest magnitude of each output, given that of each input. */
  double[] limits(double[] inputLimits) {
    double[] limits = new double[bias.length];
    for (int output = 0; output < limits.length; output++) {
      limits[output] = Math.abs(bias[output]);
      for (int input = 0; input < inputLimits.length; input++) {
        limits[output] += inputLimits[input] * Math.abs(weights[output][input]);
      }
    }
    return limits;
  }

  /** Returns the weights of some inputs, as {@code [output][input]}. */
  float[][] weightsOf(int[] inputs) {
    float[][] chosen = new float[bias.length][inputs.length];
    for (int i = 0; i < inputs.length; i++) {
      for (int output = 0; output < bias.length; output++) {
        chosen[output][i] = weights[output][inputs[i]];
      }
    }
    return chosen;
  }
}
