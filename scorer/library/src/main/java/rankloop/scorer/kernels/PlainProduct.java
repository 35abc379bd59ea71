package rankloop.scorer.kernels;

import java.util.Arrays;

/**
 * Multiplies a row at a time, and skips the inputs that are 0, as half of a ReLU's are. The inner
 * loop has one index into whole arrays, the shape that the JIT compiler vectorises by itself.
 *
 * @param weights as {@code [term][output]}
 */
record PlainProduct(float[][] weights, int outputs, Terms terms) implements Kernel.Product {
  /** Lists a row's terms that count and their factors, and returns how many there are. */
  private interface Terms {
    int list(float[] inputs, int row, int[] active, float[] factors);
  }

  static PlainProduct of(float[][] weights, int[] places, boolean relu) {
    float[][] turned = new float[places.length][weights.length];
    for (int input = 0; input < places.length; input++) {
      for (int output = 0; output < weights.length; output++) {
        turned[input][output] = weights[output][input];
      }
    }
    // Drops the sign if negative inputs count. What is left is above 0 for an input that counts.
    int signMask = relu ? -1 : Integer.MAX_VALUE;
    return new PlainProduct(turned, weights.length, (inputs, row, active, factors) -> {
      int count = 0;
      for (int input = 0; input < places.length; input++) {
        active[count] = input;
        factors[count] = inputs[Tile.at(places[input]) + row];
        // A branch would be guessed wrong half the time.
        count += (int) (-(long) (Float.floatToRawIntBits(factors[count]) & signMask) >>> 63);
      }
      return count;
    });
  }

  /** The terms are the knots on either side of each value. */
  static PlainProduct of(Curve[] curves) {
    float[][] sums =
        Arrays.stream(curves).flatMap(curve -> Arrays.stream(curve.sums())).toArray(float[][]::new);
    return new PlainProduct(sums, sums[0].length, (inputs, row, active, factors) -> {
      int count = 0;
      int first = 0;
      for (Curve curve : curves) {
        float[] knots = curve.knots().values;
        float x = inputs[Tile.at(curve.place()) + row]
            + curve.whenMissing() * inputs[curve.flagInTile() + row];
        int low = Math.max(0, curve.knots().countBelow(x) - 1);
        float share = (x - knots[low]) / (knots[low + 1] - knots[low]);
        active[count] = first + low;
        factors[count++] = 1 - share;
        active[count] = first + low + 1;
        factors[count++] = share;
        first += knots.length;
      }
      return count;
    });
  }

  @Override
  public void apply(float[] inputs, float[] bias, float[] sums, Tile tile) {
    for (int row = 0; row < tile.count; row++) {
      int count = terms.list(inputs, row, tile.activeInputs, tile.panel);
      for (; count % 4 != 0; count++) {
        tile.activeInputs[count] = 0;
        tile.panel[count] = 0;
      }
      Arrays.fill(tile.sums, 0, outputs, 0);
      for (int at = 0; at < count; at += 4) {
        addFour(tile.activeInputs, tile.panel, at, tile.sums);
      }
      for (int output = 0; output < outputs; output++) {
        int at = Tile.at(output) + row;
        sums[at] = (bias == null ? sums[at] : bias[output]) + tile.sums[output];
      }
    }
  }

  /** Four terms a pass load and store the sums a quarter as often. */
  private void addFour(int[] active, float[] factors, int at, float[] sums) {
    float[] w0 = weights[active[at]];
    float[] w1 = weights[active[at + 1]];
    float[] w2 = weights[active[at + 2]];
    float[] w3 = weights[active[at + 3]];
    float x0 = factors[at];
    float x1 = factors[at + 1];
    float x2 = factors[at + 2];
    float x3 = factors[at + 3];
    for (int output = 0; output < outputs; output++) {
      sums[output] += (x0 * w0[output] + x1 * w1[output]) + (x2 * w2[output] + x3 * w3[output]);
    }
  }
}
