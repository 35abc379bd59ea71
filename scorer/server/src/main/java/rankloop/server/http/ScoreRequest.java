package rankloop.server.http;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import org.eclipse.jetty.http.HttpStatus;
import rankloop.scorer.Batch;
import rankloop.scorer.InvalidRowsException;
import rankloop.scorer.Scorer;
import rankloop.server.errors.Refusal;

/** Reads the body of {@code POST /score} into a batch, with no tree in between. */
public final class ScoreRequest {
  public static final int MAX_BYTES = 16 << 20;
  public static final int MAX_ROWS = 10_000;

  private static final String SHAPE = "expected a body like {\"rows\": [{\"COLUMN\": VALUE}]}";
  // A batch holds every feature of every row, sent or not, in arrays that double as they grow.
  private static final long BYTES_A_VALUE = 12;
  private static final int ROWS_A_CLAIM = 64;

  private final JsonParser parser;
  private final Scorer scorer;
  private final MemoryBudget.Claim memory;
  private final Batch batch;
  // For each feature, the last row that had it, counted from 1.
  private final int[] lastRow;

  private ScoreRequest(JsonParser parser, Scorer scorer, MemoryBudget.Claim memory) {
    this.parser = parser;
    this.scorer = scorer;
    this.memory = memory;
    batch = scorer.newBatch();
    lastRow = new int[scorer.features().size()];
  }

  static Batch read(Body body, Scorer scorer) throws IOException {
    return JsonBody.read(
        body.bytes().newInput(), parser -> new ScoreRequest(parser, scorer, body.memory()).read());
  }

  private Batch read() throws IOException {
    try {
      readBody();
      return batch;
    } catch (InvalidRowsException e) {
      throw new Refusal(HttpStatus.BAD_REQUEST_400, e.getMessage());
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
        refuseIfRepeated(hasRows);
        hasRows = true;
        readRows();
      } else {
        parser.skipChildren();
      }
    }
    if (!hasRows) {
      throw bad("\"rows\" is absent: " + SHAPE);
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
        throw Refusal.tooLarge("rows: more than the limit of " + MAX_ROWS);
      }
      if (batch.size() % ROWS_A_CLAIM == 0) {
        memory.take(BYTES_A_VALUE * ROWS_A_CLAIM * lastRow.length);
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
      return;
    }
    refuseIfRepeated(lastRow[feature] == batch.size());
    lastRow[feature] = batch.size();
    if (token == JsonToken.START_ARRAY && scorer.isList(feature)) {
      batch.set(feature, JsonBody.list(parser));
    } else if (token.isStructStart()) {
      throw bad("expected a number, text, true, false or null");
    } else if (token.isNumeric() && scorer.isNumeric(feature)) {
      batch.set(feature, parser.getDoubleValue());
    } else {
      batch.set(feature, JsonBody.text(parser));
    }
  }

  private void refuseIfRepeated(boolean seen) throws Refusal {
    if (seen) {
      throw bad(JsonBody.REPEATED);
    }
  }

  private Refusal bad(String problem) {
    return JsonBody.bad(parser, problem);
  }
}
