package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.function.DoubleUnaryOperator;
import rankloop.proto.NumericFeature;

/** Turns one numeric feature's raw values into inputs of the network. */
record NumericInput(String name, DoubleUnaryOperator transform, double limit, boolean flagMissing) {

  static NumericInput read(NumericFeature feature) throws InvalidModelException {
    double limit = feature.getLimit();
    require(Double.isFinite(limit) && limit > 0,
        "feature %s: expected a finite limit above 0, found %s", feature.getName(), limit);
    return new NumericInput(
        feature.getName(), Transforms.read(feature), limit, feature.getFlagMissing());
  }

  int width() {
    return flagMissing ? 2 : 1;
  }

  /** Writes the inputs of {@code count} rows to {@code tile[at]} and, for a flag, the next. */
  void write(float[] raw, Spelling spelling, int start, int count, float[][] tile, int at) {
    float[] values = tile[at];
    for (int row = 0; row < count; row++) {
      float x = raw[start + row];
      values[row] = spelling.isMissing(x) ? 0 : clip(transform.applyAsDouble(x));
    }
    if (flagMissing) {
      float[] flags = tile[at + 1];
      for (int row = 0; row < count; row++) {
        flags[row] = spelling.isMissing(raw[start + row]) ? 1 : 0;
      }
    }
  }

  private float clip(double value) {
    return (float) Math.max(-limit, Math.min(limit, value));
  }
}
