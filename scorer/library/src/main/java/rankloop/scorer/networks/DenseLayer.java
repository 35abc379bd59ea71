package rankloop.scorer.networks;

import static rankloop.scorer.modelfile.Checks.require;

import rankloop.proto.Layer;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.modelfile.Matrices;

/** One dense layer, y = Wx + b, with its shape and values checked. */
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

  /** Makes one of zeros. */
  DenseLayer(int inputs, int outputs) {
    weights = new float[outputs][inputs];
    bias = new float[outputs];
  }

  /** Copies a smaller one in, to the outputs from {@code first} on and to these inputs. */
  void put(DenseLayer part, int first, int[] inputs) {
    for (int output = 0; output < part.bias.length; output++) {
      bias[first + output] = part.bias[output];
      for (int i = 0; i < inputs.length; i++) {
        weights[first + output][inputs[i]] = part.weights[output][i];
      }
    }
  }

  /** Returns the largest magnitude of each output, given that of each input: |W| x + |b|. */
  double[] bounds(double[] inputBounds) {
    double[] bounds = new double[bias.length];
    for (int output = 0; output < bounds.length; output++) {
      bounds[output] = Math.abs(bias[output]);
      for (int input = 0; input < inputBounds.length; input++) {
        bounds[output] += inputBounds[input] * Math.abs(weights[output][input]);
      }
    }
    return bounds;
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
