package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import rankloop.proto.Matrix;

/** Reads the model file's matrices. */
final class Matrices {
  /** The most inputs or outputs that a layer may have. It bounds a call's working memory. */
  static final int MAX_WIDTH = 16_384;

  private Matrices() {}

  /** Returns the matrix as {@code [column][row]}, having checked its shape and every value. */
  static float[][] columns(Matrix matrix, int rows, String place) throws InvalidModelException {
    int columns = matrix.getColumns();
    require(matrix.getRows() == rows, "%s: expected %d rows, found %d",
        place, rows, Integer.toUnsignedLong(matrix.getRows()));
    require(columns >= 1 && columns <= MAX_WIDTH, "%s: expected 1 to %d columns, found %d",
        place, MAX_WIDTH, Integer.toUnsignedLong(columns));
    long bytes = (long) Float.BYTES * rows * columns;
    require(matrix.getValues().size() == bytes, "%s: expected %d bytes of values, found %d",
        place, bytes, matrix.getValues().size());

    FloatBuffer values = littleEndian(matrix.getValues()).asFloatBuffer();
    float[][] result = new float[columns][rows];
    boolean finite = true;
    for (int row = 0; row < rows; row++) {
      for (float[] column : result) {
        column[row] = values.get();
        finite &= Float.isFinite(column[row]);
      }
    }
    require(finite, "%s: a value is not finite", place);
    return result;
  }

  static ByteBuffer littleEndian(ByteString bytes) {
    return bytes.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }
}
