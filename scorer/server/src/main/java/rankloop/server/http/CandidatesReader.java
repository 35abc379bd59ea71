package rankloop.server.http;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Sent;
import rankloop.server.candidates.SentColumn;
import rankloop.server.errors.Refusal;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.Column;
import rankloop.server.search.ServingState;

/** Reads the candidates of {@code POST /rank} into columns, with no tree in between. */
final class CandidatesReader {
  static final int MAX_CANDIDATES = 10_000;
  static final int MAX_NAMES = 2_000;
  static final List<String> FIELDS = List.of("listing", "score", "values");
  static final Set<String> RESERVED =
      Set.of(Sent.ENGINE_RANK, Sent.ENGINE_SCORE, GuestHistory.CLICKED, GuestHistory.SKIPPED);

  private static final long BYTES_A_NAME = 5 << 10;
  private static final String AN_ID = "an id of up to " + Field.MAX_TEXT
      + " characters, with all its digits, that is not empty or missing";
  private static final ByteBuffer NO_VALUES = ByteBuffer.allocate(0);

  private final JsonParser parser;
  private final byte[] body;
  private final ValueReader reader;
  private final MemoryBudget.Claim memory;
  private final Map<String, SentColumn> byKey = new LinkedHashMap<>();
  private final Map<String, SentColumn> byName = new HashMap<>();
  private final List<SentColumn> usual = new ArrayList<>();
  private int place;

  private CandidatesReader(
      JsonParser parser, byte[] body, ValueReader reader, MemoryBudget.Claim memory) {
    this.parser = parser;
    this.body = body;
    this.reader = reader;
    this.memory = memory;
  }

  /** Of candidates with the same listing, only the first is kept. */
  static Sent read(JsonParser parser, byte[] body, ServingState state, MemoryBudget.Claim memory)
      throws IOException {
    return new CandidatesReader(parser, body, state.settings().logReader(), memory).all(state);
  }

  private Sent all(ServingState state) throws IOException {
    expect(parser.currentToken() == JsonToken.START_ARRAY, "a list, best first");
    List<Sent.Listed> listed = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    for (; parser.nextToken() != JsonToken.END_ARRAY; place++) {
      if (place == MAX_CANDIDATES) {
        throw Refusal.tooLarge("candidates: more than the limit of " + MAX_CANDIDATES);
      }
      Sent.Listed next = candidate();
      if (seen.add(ValueReader.id(next.id()))) {
        listed.add(next);
      }
    }
    return new Sent(listed, byKey, state.listings());
  }

  private Sent.Listed candidate() throws IOException {
    expect(parser.currentToken() == JsonToken.START_OBJECT, "an object like {\"listing\": ID}");
    String id = null;
    String listingKey = null;
    ByteBuffer values = null;
    for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
      if (!FIELDS.contains(key)) {
        throw JsonBody.bad(parser, "no such field; there are " + FIELDS);
      }
      if (parser.nextToken() == JsonToken.VALUE_NULL) {
        continue;
      }
      switch (key) {
        case "listing" -> {
          refuseUnless(id == null);
          id = listing();
          listingKey = reader.key(id);
          expect(listingKey != null && !id.isBlank(), AN_ID);
        }
        case "score" -> score();
        default -> {
          refuseUnless(values == null);
          values = values();
        }
      }
    }
    expect(id != null, "a listing");
    return new Sent.Listed(id, listingKey, place, values == null ? NO_VALUES : values);
  }

  private String listing() throws IOException {
    try {
      return new Field("", JsonBody.scalar(parser)).optionalId();
    } catch (Refusal e) {
      // Spelling each candidate's place beforehand would cost more than the check.
      throw JsonBody.bad(parser, "expected " + AN_ID);
    }
  }

  private void score() throws IOException {
    expect(parser.currentToken().isNumeric() && Float.isFinite((float) parser.getDoubleValue()),
        "a number");
    refuseUnless(byKey.computeIfAbsent(Sent.ENGINE_SCORE, SentColumn::new)
        .add(place, parser.getDoubleValue()));
  }

  private ByteBuffer values() throws IOException {
    expect(parser.currentToken() == JsonToken.START_OBJECT, "an object");
    int start = offset() + 1;
    for (int at = 0; ; at++) {
      SentColumn column = nextColumn(at);
      if (column == null) {
        return ByteBuffer.wrap(body, start, offset() - start);
      }
      refuseUnless(add(column, parser.nextToken()));
    }
  }

  private int offset() {
    return (int) parser.currentTokenLocation().getByteOffset();
  }

  /** Candidates mostly have the same names in the same order, which saves looking them up. */
  private SentColumn nextColumn(int at) throws IOException {
    if (at == usual.size()) {
      parser.nextToken();
    } else if (parser.nextFieldName(usual.get(at).name())) {
      return usual.get(at);
    }
    if (parser.currentToken() == JsonToken.END_OBJECT) {
      return null;
    }
    SentColumn known = byName.get(parser.currentName());
    SentColumn column = known != null ? known : newName(parser.currentName());
    if (at == usual.size()) {
      usual.add(column);
    }
    return column;
  }

  private boolean add(SentColumn column, JsonToken token) throws IOException {
    if (token.isNumeric()) {
      double number = JsonBody.number(parser);
      expect(Double.isFinite(number), "a number that is in range");
      return token == JsonToken.VALUE_NUMBER_INT && Math.abs(number) >= SentColumn.EXACT
          ? column.addOther(place, parser.getBigIntegerValue()) : column.add(place, number);
    }
    return column.addOther(place, switch (token) {
      case VALUE_STRING -> parser.getText();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      case VALUE_NULL -> null;
      case START_ARRAY -> JsonBody.list(parser);
      default -> throw JsonBody.bad(parser, "expected a number, text, true, false, null or a list");
    });
  }

  private SentColumn newName(String name) throws Refusal {
    expect(!name.isBlank() && Field.isFit(name), "names of 1 to " + Field.MAX_TEXT + " characters");
    if (byName.size() == MAX_NAMES) {
      throw Refusal.tooLarge("candidates: more names of values than the limit of " + MAX_NAMES);
    }
    String key = Column.key(name);
    if (RESERVED.contains(key)) {
      throw JsonBody.bad(parser, "the host adds this value itself; choose a different name");
    }
    memory.take(BYTES_A_NAME);
    SentColumn column = byKey.computeIfAbsent(key, unused -> new SentColumn(name));
    byName.put(name, column);
    return column;
  }

  private void expect(boolean holds, String expected) throws Refusal {
    if (!holds) {
      throw JsonBody.bad(parser, "expected " + expected);
    }
  }

  private void refuseUnless(boolean isFirst) throws Refusal {
    if (!isFirst) {
      throw JsonBody.bad(parser, JsonBody.REPEATED);
    }
  }
}
