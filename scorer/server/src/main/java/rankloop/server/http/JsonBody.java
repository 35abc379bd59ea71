package rankloop.server.http;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.BigIntegerNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import rankloop.scorer.values.ValueReader;
import rankloop.server.errors.Refusal;

/** Parses a request's JSON within limits, and names the place of a fault. */
public final class JsonBody {
  public static final int MAX_DEPTH = 16;
  public static final int MAX_TEXT = 65_536;
  // The parser keeps the keys that it has seen, from one request to the next.
  public static final int MAX_KEY = 1024;
  static final String REPEATED = "the key is repeated";

  private static final int EXACT_DIGITS = 15;
  private static final JsonFactory JSON = JsonFactory.builder()
      .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
      .disable(JsonFactory.Feature.CHARSET_DETECTION)
      .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
      .streamReadConstraints(StreamReadConstraints.builder()
          .maxNestingDepth(MAX_DEPTH).maxStringLength(MAX_TEXT).maxNameLength(MAX_KEY).build())
      .build();
  // Decimals keep a number's digits as they were sent.
  private static final ObjectMapper TREES = JsonMapper.builder()
      .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
      .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
      .build();

  /** Reads one JSON value from a parser that stands before it. */
  interface Reader<T> {
    T read(JsonParser parser) throws IOException;
  }

  private JsonBody() {}

  /** Streams a body. Repeated keys are left to the reader: finding all would mean keeping all. */
  static <T> T read(InputStream body, Reader<T> reader) throws IOException {
    try (JsonParser parser = JSON.createParser(body)) {
      return readAll(parser, reader);
    }
  }

  static <T> T read(byte[] body, Reader<T> reader) throws IOException {
    try (JsonParser parser = JSON.createParser(body)) {
      return readAll(parser, reader);
    }
  }

  static Field tree(byte[] body) throws IOException {
    JsonNode root = read(body,
        parser -> TREES.readTree(parser.enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)));
    return new Field("", root == null ? MissingNode.getInstance() : root);
  }

  /** Reads the value at which a parser stands. Of a list or an object it keeps nothing. */
  static JsonNode scalar(JsonParser parser) throws IOException {
    if (parser.currentToken().isStructStart()) {
      parser.skipChildren();
      return TREES.createArrayNode();
    }
    return switch (parser.currentToken()) {
      case VALUE_STRING -> TextNode.valueOf(parser.getText());
      case VALUE_NUMBER_INT -> BigIntegerNode.valueOf(parser.getBigIntegerValue());
      case VALUE_NUMBER_FLOAT -> DecimalNode.valueOf(parser.getDecimalValue());
      case VALUE_NULL -> NullNode.getInstance();
      default -> BooleanNode.valueOf(parser.getBooleanValue());
    };
  }

  /** Reads a number. One of few digits is exactly their whole number over a power of ten. */
  static double number(JsonParser parser) throws IOException {
    int length = parser.getTextLength();
    if (length > EXACT_DIGITS) {
      return parser.getDoubleValue();
    }
    char[] text = parser.getTextCharacters();
    int start = parser.getTextOffset();
    boolean negative = text[start] == '-';
    long digits = 0;
    long scale = 0;
    for (int at = negative ? start + 1 : start; at < start + length; at++) {
      if (text[at] == '.') {
        scale = 1;
      } else if (text[at] > '9') {
        return parser.getDoubleValue();
      } else {
        digits = 10 * digits + (text[at] - '0');
        scale *= 10;
      }
    }
    return (negative ? -digits : digits) / (double) Math.max(scale, 1);
  }

  /** Reads the list at which a parser stands as the text that a log has for it. */
  static String list(JsonParser parser) throws IOException {
    List<String> items = new ArrayList<>();
    int length = 0;
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      if (parser.currentToken().isStructStart()) {
        throw bad(parser, "expected an item of a list: a number, text, true, false or null");
      }
      items.add(text(parser));
      length += parser.getTextLength() + 1;
      if (length > MAX_TEXT) {
        throw bad(parser, "the list is longer than the limit of " + MAX_TEXT + " characters");
      }
    }
    return ValueReader.text(items);
  }

  /** A number never passes through a double, so an id keeps every digit. */
  static String text(JsonParser parser) throws IOException {
    return switch (parser.currentToken()) {
      case VALUE_NULL -> null;
      case VALUE_NUMBER_FLOAT -> ValueReader.text(parser.getDecimalValue());
      default -> parser.getText();
    };
  }

  static Refusal bad(JsonParser parser, String problem) {
    return Refusal.bad(place(parser.getParsingContext()), problem);
  }

  private static <T> T readAll(JsonParser parser, Reader<T> reader) throws IOException {
    try {
      T value = reader.read(parser);
      if (parser.nextToken() != null) {
        throw bad(parser, "more follows the end of the JSON object");
      }
      return value;
    } catch (StreamConstraintsException e) {
      throw bad(parser, e.getOriginalMessage().replaceAll(", from `.*`", ""));
    } catch (JsonProcessingException e) {
      // Jackson goes on to advise on its own settings, which a caller cannot change.
      String cause =
          e.getOriginalMessage().split(": enable `| \\(start marker| \\(for |: maybe", 2)[0];
      throw bad(parser, "not valid JSON: " + cause);
    } catch (NumberFormatException e) {
      throw bad(parser, "the number is out of range");
    }
  }

  /** Spells where the parser stands, as in {@code rows[3].price}. */
  private static String place(JsonStreamContext context) {
    if (context.inRoot()) {
      return "";
    }
    String outer = place(context.getParent());
    if (context.inArray()) {
      return context.hasCurrentIndex() ? outer + "[" + context.getCurrentIndex() + "]" : outer;
    }
    return context.hasCurrentName()
        ? outer + (outer.isEmpty() ? "" : ".") + context.getCurrentName()
        : outer;
  }
}
