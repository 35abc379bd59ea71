package rankloop.scorer.values;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;

/** The table of cases that Python's reader is held to as well. */
class SharedCasesTest {
  private static final File TABLE =
      new File(System.getProperty("values.table", "../../tests/values.json"));

  private interface Check {
    void run(JsonNode expected, ValueReader reader, String text);
  }

  @Test
  void keys() throws IOException {
    each("keys", (expected, reader, text) ->
        assertEquals(expected.get("key").textValue(), reader.key(text), text));
  }

  @Test
  void numbers() throws IOException {
    each("numbers", (expected, reader, text) -> {
      JsonNode number = expected.get("number");
      assertEquals(number.isTextual() ? OptionalDouble.empty()
          : OptionalDouble.of(number.asDouble(Double.NaN)), reader.number(text), text);
    });
  }

  @Test
  void times() throws IOException {
    each("times", (expected, reader, text) -> assertEquals(
        OptionalDouble.of(expected.get("second").asDouble(Double.NaN)), reader.time(text), text));
  }

  @Test
  void lists() throws IOException {
    each("lists", (expected, reader, text) -> assertEquals(
        expected.get("items").isNull() ? null : texts(expected.get("items")),
        reader.items(text), text));
  }

  @Test
  void categories() throws IOException {
    each("categories", (expected, reader, text) -> assertEquals(expected.get("key").textValue(),
        new Vocabulary(texts(expected.get("vocabulary")), reader).key(text), text));
  }

  @Test
  void categoriesOfFormat2() throws IOException {
    each("categories of format 2", (expected, reader, text) -> assertEquals(
        expected.get("key").textValue(),
        new Format2Keys(texts(expected.path("null"))).among(texts(expected.get("vocabulary")))
            .apply(text), text));
  }

  private static void each(String kind, Check check) throws IOException {
    JsonNode cases = new ObjectMapper().readTree(TABLE).get(kind);
    assertFalse(cases.isEmpty());
    for (JsonNode each : cases) {
      String mark = each.has("mark") ? each.get("mark").asText(".,") : ".";
      var reader = new ValueReader(texts(each.path("null")), DecimalMark.of(mark));
      texts(each.get("texts")).forEach(text -> check.run(each, reader, text));
    }
  }

  private static List<String> texts(JsonNode list) {
    return list.valueStream().map(JsonNode::textValue).toList();
  }
}
