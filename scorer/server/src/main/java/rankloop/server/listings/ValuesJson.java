package rankloop.server.listings;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Each listing's values as a JSON object. Searches show the same listings again and again, in the
 * reply and in the log, so a bounded number are kept ready. Thread-safe.
 */
public final class ValuesJson {
  private static final int SLOTS = 1 << 14;
  private static final JsonFactory JSON = new JsonFactory();

  private final Map<String, Column> columns;
  // No lock: an entry is immutable, and a lost write only means writing the object again.
  private final Entry[] entries = new Entry[SLOTS];

  private record Entry(int row, SerializedString object) {}

  ValuesJson(Map<String, Column> columns) {
    this.columns = columns;
  }

  void write(JsonGenerator json, int row, Map<String, JsonNode> live) throws IOException {
    if (!live.isEmpty()) {
      writeAfresh(json, row, live);
      return;
    }
    Entry entry = entries[row % SLOTS];
    if (entry == null || entry.row() != row) {
      entry = new Entry(row, render(row));
      entries[row % SLOTS] = entry;
    }
    json.writeRawValue(entry.object());
  }

  void writeFields(JsonGenerator json, int row, Predicate<String> skipped) throws IOException {
    for (Map.Entry<String, Column> column : columns.entrySet()) {
      if (!skipped.test(column.getKey())) {
        column.getValue().write(json, row);
      }
    }
  }

  /** Writes plain values into an open object. */
  public static void writeFields(JsonGenerator json, Map<String, JsonNode> live)
      throws IOException {
    for (Map.Entry<String, JsonNode> value : live.entrySet()) {
      json.writeFieldName(value.getKey());
      // Plain values write themselves, and need no provider.
      if (value.getValue().isNull()) {
        json.writeNull();
      } else {
        value.getValue().serialize(json, null);
      }
    }
  }

  private void writeAfresh(JsonGenerator json, int row, Map<String, JsonNode> live)
      throws IOException {
    json.writeStartObject();
    writeFields(json, row, live::containsKey);
    writeFields(json, live);
    json.writeEndObject();
  }

  private SerializedString render(int row) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      writeAfresh(json, row, Map.of());
    }
    var object = new SerializedString(bytes.toString(UTF_8));
    // It encodes itself on first use, which must be before another thread can see it.
    object.asUnquotedUTF8();
    return object;
  }
}
