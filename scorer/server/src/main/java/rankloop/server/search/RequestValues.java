package rankloop.server.search;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import rankloop.server.listings.Column;

/** The values that a search's results share. A model is given the very text that is logged. */
public final class RequestValues {
  private final Map<String, Named> byKey = new LinkedHashMap<>();

  private record Named(String name, JsonNode value) {}

  /** Adds a number, a text, a flag or null, unless another name has the same key. */
  public boolean add(String name, JsonNode value) {
    return byKey.putIfAbsent(Column.key(name), new Named(name, value)) == null;
  }

  boolean has(String key) {
    return byKey.containsKey(key);
  }

  String text(String key) {
    JsonNode value = byKey.get(key).value();
    return value.isNull() ? null : value.asText();
  }

  void write(JsonGenerator json) throws IOException {
    json.writeStartObject();
    for (Named named : byKey.values()) {
      json.writeFieldName(named.name());
      if (named.value().isTextual() || wouldBeRespelt(named.value())) {
        json.writeString(named.value().asText());
      } else {
        json.writeRawValue(named.value().asText());
      }
    }
    json.writeEndObject();
  }

  /** A reader of the log turns 1.10 into 1.1, which for a category is another value. */
  private static boolean wouldBeRespelt(JsonNode value) {
    return value.isBigDecimal() && !value.asText().equals(Double.toString(value.doubleValue()));
  }
}
