package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.List;
import rankloop.proto.Matrix;

/** Reads and checks the model file's matrices and lists of numbers. */
final class Matrices {
  /** The most places in the input, and units in a layer. It bounds a call's working memory. */
  static final int MAX_WIDTH = 16_384;
  // An eighth of the range leaves room for the rounding of float32 sums, and for variety.
  private static final double MAX_MAGNITUDE = Float.MAX_VALUE / 8;

  private Matrices() {}

  /** Returns the matrix as {@code [column][row]}, having checked its shape and every value. */
  static float[][] columns(Matrix matrix, int rows, String name) throws InvalidModelException {
    int columns = matrix.getColumns();
    require(matrix.getRows() == rows, "%s: expected %d rows, found %d",
        name, rows, Integer.toUnsignedLong(matrix.getRows()));
    require(columns >= 1 && columns <= MAX_WIDTH, "%s: expected 1 to %d columns, found %d",
        name, MAX_WIDTH, Integer.toUnsignedLong(columns));
    long bytes = (long) Float.BYTES * rows * columns;
    require(matrix.getValues().size() == bytes, "%s: expected %d bytes of values, found %d",
        name, bytes, matrix.getValues().size());

    FloatBuffer values = littleEndian(matrix.getValues()).asFloatBuffer();
    float[][] result = new float[columns][rows];
    boolean finite = true;
    for (int row = 0; row < rows; row++) {
      for (float[] column : result) {
        column[row] = values.get();
        finite &= Float.isFinite(column[row]);
      }
    }
    require(finite, "%s: a value is not finite", name);
    return result;
  }

  static float[] finite(List<Float> values, String name) throws InvalidModelException {
    float[] result = new float[values.size()];
    for (int i = 0; i < result.length; i++) {
      result[i] = values.get(i);
      require(Float.isFinite(result[i]), "%s is not finite", name);
    }
    return result;
  }

  /** Returns indices that must rise strictly and stay below {@code count}. */
  static int[] rising(List<Integer> values, int count, String name) throws InvalidModelException {
    int[] result = new int[values.size()];
    for (int i = 0; i < result.length; i++) {
      result[i] = index(values.get(i), count, name);
      require(i == 0 || result[i - 1] < result[i], "%s do not rise strictly", name);
    }
    return result;
  }

  static int index(int value, int count, String name) throws InvalidModelException {
    require(value >= 0 && value < count,
        "%s: expected an index below %d, found %d", name, count, Integer.toUnsignedLong(value));
    return value;
  }

  static double largest(float[] values) {
    double largest = 0;
    for (float value : values) {
      largest = Math.max(largest, Math.abs(value));
    }
    return largest;
  }

  /** Every input is bounded, so ruling out overflow at each step makes every score finite. */
  static void requireNoOverflow(String name, double... limits) throws InvalidModelException {
    for (double limit : limits) {
      require(limit <= MAX_MAGNITUDE, "%s: values are so large that a score could overflow", name);
    }
  }

  static ByteBuffer littleEndian(ByteString bytes) {
    return bytes.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }
}
