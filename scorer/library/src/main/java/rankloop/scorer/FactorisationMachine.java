package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import rankloop.proto.Machine;

/** A factorisation machine, whose prediction is one more place in the input. */
final class FactorisationMachine {
  /** The places that it reads. */
  final int[] inputs;

  private final int place;
  private final float bias;
  private final float[] linear;
  private final float[][] factors;

  /** Its own place comes straight after the features'. */
  FactorisationMachine(Machine machine, int place) throws InvalidModelException {
    this.place = place;
    inputs = Matrices.rising(machine.getInputsList(), place, "the machine's inputs");
    bias = machine.getBias();
    require(Float.isFinite(bias), "the machine's bias is not finite");
    linear = Matrices.finite(machine.getLinearList(), "a linear weight of the machine");
    require(linear.length == inputs.length,
        "the machine: expected %d linear weights, found %d", inputs.length, linear.length);
    factors = Matrices.columns(machine.getFactors(), inputs.length, "the machine's factors");
  }

  /** Writes the largest magnitude of its prediction, given those of its inputs. */
  void writeLimit(double[] limits) {
    limits[place] = Math.abs(bias) + limitOfSum(linear, limits);
    for (float[] factor : factors) {
      limits[place] += Math.pow(limitOfSum(factor, limits), 2);
    }
  }

  void write(Tile tile) {
    float[] x = tile.inputs;
    int out = Tile.at(place);
    Arrays.fill(x, out, out + tile.count, bias);
    for (int i = 0; i < inputs.length; i++) {
      for (int row = 0; row < tile.count; row++) {
        x[out + row] += linear[i] * x[Tile.at(inputs[i]) + row];
      }
    }
    // Each term times the sum of those before it gives the formula's sum over pairs, without
    // taking one large square from another.
    float[] before = tile.sums;
    for (float[] factor : factors) {
      Arrays.fill(before, 0, tile.count, 0);
      for (int i = 0; i < inputs.length; i++) {
        int at = Tile.at(inputs[i]);
        for (int row = 0; row < tile.count; row++) {
          float term = factor[i] * x[at + row];
          x[out + row] += term * before[row];
          before[row] += term;
        }
      }
    }
  }

  private double limitOfSum(float[] weights, double[] limits) {
    double limit = 0;
    for (int i = 0; i < inputs.length; i++) {
      limit += Math.abs(weights[i]) * limits[inputs[i]];
    }
    return limit;
  }
}
