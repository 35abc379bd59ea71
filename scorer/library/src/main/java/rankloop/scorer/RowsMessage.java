package rankloop.scorer;

import com.google.protobuf.ByteString;
import java.nio.IntBuffer;
import java.util.Arrays;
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
    // A model has at least one input. If its column holds this many rows, so can an array.
    for (Input input : features.inputs) {
      check(find(byName, input.name()), input.numeric(), size);
    }
    Columns columns = Columns.unfilled((int) size, features);
    for (Input input : features.inputs) {
      Column column = byName.get(input.name());
      if (input.numeric()) {
        float[] values = new float[columns.size()];
        Matrices.littleEndian(column.getNumbers()).asFloatBuffer().get(values);
        columns.numbers()[input.slot()] = values;
      } else {
        readCategories(column.getCategories(), input, features, columns);
      }
    }
    return features.derive(columns);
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

  private static void readCategories(
      Categories categories, Input input, Features features, Columns columns) {
    // Code -1, a missing value, comes first.
    String[] keys = new String[categories.getNamesCount() + 1];
    Arrays.setAll(keys, i -> i == 0 ? null : features.spelling.key(categories.getNames(i - 1)));
    int[] codes = new int[columns.size()];
    Matrices.littleEndian(categories.getCodes()).asIntBuffer().get(codes);
    for (int row = 0; row < codes.length; row++) {
      if (codes[row] < -1 || codes[row] >= keys.length - 1) {
        throw new InvalidRowsException("rows[" + row + "]." + input.name()
            + ": expected a code from -1 to " + (keys.length - 2) + ", found " + codes[row]);
      }
    }
    if (input.city()) {
      Arrays.setAll(columns.cities(), row -> keys[codes[row] + 1]);
    }
    if (input.slot() != -1) {
      CategoricalInput feature = features.categorical.get(input.slot());
      int[] rowOfKey = Arrays.stream(keys).mapToInt(feature::row).toArray();
      columns.embeddingRows()[input.slot()] =
          Arrays.stream(codes).map(code -> rowOfKey[code + 1]).toArray();
    }
  }

  private static void check(Column column, boolean numeric, long size) {
    if (numeric ? !column.hasNumbers() : !column.hasCategories()) {
      throw new InvalidRowsException(
          "column " + column.getName() + ": expected " + (numeric ? "numbers" : "categories"));
    }
    ByteString values = numeric ? column.getNumbers() : column.getCategories().getCodes();
    if (values.size() != size * Integer.BYTES) {
      throw new InvalidRowsException("column " + column.getName() + ": expected 4 bytes for each"
          + " of " + size + " rows, found " + values.size());
    }
  }
}
