package rankloop.server.listings;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Collection;

/**
 * Each listing's values as a JSON object. Searches show the same listings again and again, in the
 * reply and in the log, so a bounded number are kept ready. Thread-safe.
 */
final class ValuesJson {
  private static final int SLOTS = 1 << 14;
  private static final JsonFactory JSON = new JsonFactory();

  private final Collection<Column> columns;
  // No lock: an entry is immutable, and a lost write only means writing the object again.
  private final Entry[] entries = new Entry[SLOTS];

  private record Entry(int row, SerializedString object) {}

  ValuesJson(Collection<Column> columns) {
    this.columns = columns;
  }

  void write(JsonGenerator json, int row) throws IOException {
    Entry entry = entries[row % SLOTS];
    if (entry == null || entry.row() != row) {
      entry = new Entry(row, render(row));
      entries[row % SLOTS] = entry;
    }
    json.writeRawValue(entry.object());
  }

  private SerializedString render(int row) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      json.writeStartObject();
      for (Column column : columns) {
        column.write(json, row);
      }
      json.writeEndObject();
    }
    var object = new SerializedString(bytes.toString(UTF_8));
    // It encodes itself on first use, which must be before another thread can see it.
    object.asUnquotedUTF8();
    return object;
  }
}
