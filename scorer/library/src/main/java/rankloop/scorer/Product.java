package rankloop.scorer;

/** Multiplies rows by a layer's weights. A row's result does not depend on the rows around it. */
final class Product {
  private final float[][] weights;
  private final int outputs;

  Product(float[][] weights, int outputs) {
    this.weights = weights;
    this.outputs = outputs;
  }

  /** Adds to {@code sums[row][output]}. */
  void add(float[][] inputs, float[][] sums, int count, boolean rectify) {
    for (int row = 0; row < count; row++) {
      float[] x = inputs[row];
      float[] y = sums[row];
      int at = 0;
      for (; at + 4 <= weights.length; at += 4) {
        addFour(x, at, y);
      }
      for (; at < weights.length; at++) {
        for (int output = 0; output < outputs; output++) {
          y[output] += x[at] * weights[at][output];
        }
      }
      for (int output = 0; rectify && output < outputs; output++) {
        y[output] = Math.max(y[output], 0);
      }
    }
  }

  private void addFour(float[] x, int at, float[] y) {
    float[] w0 = weights[at];
    float[] w1 = weights[at + 1];
    float[] w2 = weights[at + 2];
    float[] w3 = weights[at + 3];
    float x0 = x[at];
    float x1 = x[at + 1];
    float x2 = x[at + 2];
    float x3 = x[at + 3];
    for (int i = 0; i < outputs; i++) {
      y[i] += (x0 * w0[i] + x1 * w1[i]) + (x2 * w2[i] + x3 * w3[i]);
    }
  }
}
