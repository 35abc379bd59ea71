package rankloop.server.search;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import rankloop.scorer.Scorer;
import rankloop.scorer.values.ValueReader;
import rankloop.server.listings.Column;

/** The values that a search's results share. A model is given just what is logged. */
public final class RequestValues {
  private static final String TIME = "event.time";

  private final Map<String, Named> byKey = new LinkedHashMap<>();

  private record Named(String name, JsonNode sent, JsonNode value) {}

  /** The search's time is among them, under the name of the column that the log gives it. */
  public RequestValues(Instant time) {
    add(TIME, TextNode.valueOf(time.toString()));
  }

  /** Adds a number, a text, a flag or null, unless another name has the same key. */
  public boolean add(String name, JsonNode value) {
    return add(name, value, value);
  }

  /** Likewise, for a value that is not logged as it was sent. */
  public boolean add(String name, JsonNode sent, JsonNode logged) {
    return byKey.putIfAbsent(Column.key(name), new Named(name, sent, logged)) == null;
  }

  /** Adds a list as the text of its JSON. */
  public void addList(String name, List<String> items) {
    ArrayNode list = JsonNodeFactory.instance.arrayNode();
    items.forEach(list::add);
    add(name, TextNode.valueOf(list.toString()));
  }

  boolean has(String key) {
    return byKey.containsKey(key);
  }

  /** Returns null for a value that is missing or absent. */
  String text(String key) {
    Named named = byKey.get(key);
    return named == null || named.value().isNull() ? null : named.value().asText();
  }

  /** Returns the number that is logged, or nothing if this model's logs meant another by it. */
  OptionalDouble number(String key, Scorer scorer) {
    Named named = byKey.get(key);
    OptionalDouble logged = named.value().isNumber()
        ? OptionalDouble.of(named.value().doubleValue()) : ValueReader.JSON.number(text(key));
    return named.sent().isTextual()
        ? ModelInputs.agreed(scorer.number(named.sent().textValue()), logged) : logged;
  }

  void write(JsonGenerator json) throws IOException {
    json.writeStartObject();
    for (Named named : byKey.values()) {
      if (named.name().equals(TIME)) {
        continue;
      }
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
