package rankloop.scorer;

import com.google.protobuf.ByteString;
import java.nio.IntBuffer;
import java.util.HashMap;
import java.util.Map;
import rankloop.proto.Categories;
import rankloop.proto.Column;
import rankloop.proto.Rows;

/** Picks a model's features out of a {@code rankloop.Rows} message. */
final class RowsMessage {
  private RowsMessage() {}

  static Columns read(Rows rows, Features features) {
    long size = size(rows.getSizes());
    Map<String, Column> byName = new HashMap<>();
    for (Column column : rows.getColumnsList()) {
      String name = column.getName();
      if (features.indexOf(name) >= 0 && byName.put(name, column) != null) {
        throw new InvalidRowsException("column " + name + " occurs twice");
      }
    }
    float[][] numbers = new float[features.numeric.size()][];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = numbers(find(byName, features.numeric.get(i).name()), size);
    }
    int[][] embeddingRows = new int[features.categorical.size()][];
    for (int i = 0; i < embeddingRows.length; i++) {
      CategoricalInput input = features.categorical.get(i);
      embeddingRows[i] = embeddingRows(find(byName, input.name()), size, input, features.spelling);
    }
    // A model has at least one feature, and its column held this many rows, so the size fits.
    return new Columns((int) size, numbers, embeddingRows);
  }

  private static long size(ByteString bytes) {
    if (bytes.size() % Integer.BYTES != 0) {
      throw new InvalidRowsException("sizes: expected 4 bytes a search, found " + bytes.size());
    }
    IntBuffer sizes = Matrices.littleEndian(bytes).asIntBuffer();
    long total = 0;
    for (int search = 0; search < sizes.limit(); search++) {
      if (sizes.get(search) < 0) {
        throw new InvalidRowsException("sizes[" + search + "] is negative");
      }
      total += sizes.get(search);
    }
    return total;
  }

  private static Column find(Map<String, Column> byName, String name) {
    Column column = byName.get(name);
    if (column == null) {
      throw new InvalidRowsException("column " + name + " is absent, and the model needs it");
    }
    return column;
  }

  private static float[] numbers(Column column, long size) {
    if (!column.hasNumbers()) {
      throw new InvalidRowsException("column " + column.getName() + ": expected numbers");
    }
    float[] values = new float[checkedLength(column, column.getNumbers(), size)];
    Matrices.littleEndian(column.getNumbers()).asFloatBuffer().get(values);
    return values;
  }

  private static int[] embeddingRows(
      Column column, long size, CategoricalInput input, Spelling spelling) {
    if (!column.hasCategories()) {
      throw new InvalidRowsException("column " + column.getName() + ": expected categories");
    }
    Categories categories = column.getCategories();
    int[] rowOfCode =
        categories.getNamesList().stream().map(spelling::key).mapToInt(input::row).toArray();
    int[] result = new int[checkedLength(column, categories.getCodes(), size)];
    IntBuffer codes = Matrices.littleEndian(categories.getCodes()).asIntBuffer();
    for (int row = 0; row < result.length; row++) {
      int code = codes.get(row);
      if (code < -1 || code >= rowOfCode.length) {
        throw new InvalidRowsException("rows[" + row + "]." + column.getName()
            + ": expected a code from -1 to " + (rowOfCode.length - 1) + ", found " + code);
      }
      result[row] = code == -1 ? CategoricalInput.MISSING : rowOfCode[code];
    }
    return result;
  }

  private static int checkedLength(Column column, ByteString values, long size) {
    if (values.size() != size * Integer.BYTES) {
      throw new InvalidRowsException("column " + column.getName() + ": expected 4 bytes for each"
          + " of " + size + " rows, found " + values.size());
    }
    return (int) size;
  }
}
