package rankloop.server;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import java.io.IOException;
import java.io.InputStream;
import org.eclipse.jetty.http.HttpStatus;
import rankloop.scorer.Batch;
import rankloop.scorer.InvalidRowsException;
import rankloop.scorer.Scorer;

/** Reads the body of {@code POST /score} into a batch as it arrives, with no tree in between. */
final class ScoreRequest {
  static final int MAX_ROWS = 10_000;
  static final int MAX_DEPTH = 16;
  static final int MAX_TEXT = 65_536;

  private static final String SHAPE = "expected a body like {\"rows\": [{\"COLUMN\": VALUE}]}";
  private static final JsonFactory JSON = JsonFactory.builder()
      .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
      .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
      .disable(StreamReadFeature.AUTO_CLOSE_SOURCE)
      .disable(JsonFactory.Feature.CHARSET_DETECTION)
      .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
      .streamReadConstraints(StreamReadConstraints.builder()
          .maxNestingDepth(MAX_DEPTH).maxStringLength(MAX_TEXT).build())
      .build();

  private final JsonParser parser;
  private final Scorer scorer;
  private final Batch batch;

  private ScoreRequest(JsonParser parser, Scorer scorer) {
    this.parser = parser;
    this.scorer = scorer;
    this.batch = scorer.newBatch();
  }

  static Batch read(InputStream body, Scorer scorer) throws IOException {
    try (JsonParser parser = JSON.createParser(body)) {
      return new ScoreRequest(parser, scorer).read();
    }
  }

  private Batch read() throws IOException {
    try {
      readBody();
      return batch;
    } catch (InvalidRowsException e) {
      throw new Refusal(HttpStatus.BAD_REQUEST_400, e.getMessage());
    } catch (StreamConstraintsException e) {
      throw bad(e.getOriginalMessage().replaceAll(", from `.*`", ""));
    } catch (JsonProcessingException e) {
      // Jackson goes on to advise on its own settings, which a caller cannot change.
      String cause =
          e.getOriginalMessage().split(": enable `| \\(start marker| \\(for |: maybe", 2)[0];
      throw bad("not valid JSON: " + cause);
    }
  }

  private void readBody() throws IOException {
    if (parser.nextToken() != JsonToken.START_OBJECT) {
      throw bad(SHAPE);
    }
    boolean hasRows = false;
    for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
      parser.nextToken();
      if (key.equals("rows")) {
        hasRows = true;
        readRows();
      } else {
        parser.skipChildren();
      }
    }
    if (!hasRows) {
      throw bad("\"rows\" is absent: " + SHAPE);
    }
    if (parser.nextToken() != null) {
      throw bad("more follows the end of the JSON object");
    }
  }

  private void readRows() throws IOException {
    if (parser.currentToken() != JsonToken.START_ARRAY) {
      throw bad("expected a list of objects");
    }
    while (parser.nextToken() != JsonToken.END_ARRAY) {
      if (parser.currentToken() != JsonToken.START_OBJECT) {
        throw bad("expected an object");
      }
      if (batch.size() == MAX_ROWS) {
        throw new Refusal(
            HttpStatus.PAYLOAD_TOO_LARGE_413, "rows: more than the limit of " + MAX_ROWS);
      }
      batch.addRow();
      for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
        readValue(scorer.indexOf(key), parser.nextToken());
      }
    }
  }

  private void readValue(int feature, JsonToken token) throws IOException {
    if (feature == -1) {
      parser.skipChildren();
    } else if (token.isStructStart()) {
      throw bad("expected a number, text, true, false or null");
    } else if (token.isNumeric() && scorer.isNumeric(feature)) {
      batch.set(feature, parser.getDoubleValue());
    } else {
      // A number's own text keeps every digit of an id.
      batch.set(feature, token == JsonToken.VALUE_NULL ? null : parser.getText());
    }
  }

  private Refusal bad(String problem) {
    String place = place(parser.getParsingContext());
    return new Refusal(
        HttpStatus.BAD_REQUEST_400, (place.isEmpty() ? "body" : place) + ": " + problem);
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
