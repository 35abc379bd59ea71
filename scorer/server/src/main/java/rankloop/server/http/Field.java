package rankloop.server.http;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.CharMatcher;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import rankloop.scorer.values.ValueReader;
import rankloop.server.errors.Refusal;

/** A value in a request, with its place, as in {@code events[2].id}, for the sake of errors. */
record Field(String place, JsonNode node) {
  static final int MAX_TEXT = 256;

  private static final Instant LAST_TIME = Instant.parse("9999-12-31T23:59:59Z");
  private static final CharMatcher SURROGATES =
      CharMatcher.inRange(Character.MIN_SURROGATE, Character.MAX_SURROGATE);

  Field get(String key) {
    return new Field(place.isEmpty() ? key : place + "." + key, node.path(key));
  }

  /** Null is the same as leaving a field out. */
  boolean given() {
    return !node.isMissingNode() && !node.isNull();
  }

  /** Returns an object's keys, of which there may be {@code limit}. */
  List<String> keys(int limit) throws Refusal {
    expect(node.isObject(), "an object");
    checkSize(limit);
    List<String> keys = new ArrayList<>();
    node.fieldNames().forEachRemaining(keys::add);
    for (String key : keys) {
      expect(!key.isBlank() && isFit(key), "names of 1 to " + MAX_TEXT + " characters");
    }
    return keys;
  }

  /** Makes sure that this is an object with no keys but these. */
  void allow(List<String> known) throws Refusal {
    for (String key : keys(Integer.MAX_VALUE)) {
      if (!known.contains(key)) {
        throw get(key).bad("no such field; there are " + known);
      }
    }
  }

  List<Field> items(int limit) throws Refusal {
    expect(node.isArray(), "a list");
    checkSize(limit);
    return IntStream.range(0, node.size())
        .mapToObj(i -> new Field(place + "[" + i + "]", node.get(i))).toList();
  }

  String text() throws Refusal {
    expect(node.isTextual() && isFit(node.textValue()),
        "text of up to " + MAX_TEXT + " characters");
    return node.textValue();
  }

  String filledText() throws Refusal {
    expect(!text().isBlank(), "text that is not empty");
    return node.textValue();
  }

  /** Returns text as it is, and a number or a flag as a log would spell it. */
  String spelt() throws Refusal {
    return node.isNumber() ? ValueReader.text(node.numberValue())
        : node.isBoolean() ? node.asText() : text();
  }

  /** Returns an id as it was sent, which may be as a number. It may spell "missing". */
  String optionalId() throws Refusal {
    String id = node.isNumber() ? spelt() : text();
    expect(isFit(id) && !ValueReader.isRoundedId(ValueReader.id(id)), "an id with all its digits");
    return id;
  }

  /** Likewise, for an id that training must not take for a missing one. */
  String id(ValueReader reader) throws Refusal {
    String id = optionalId();
    expect(!id.isBlank() && reader.key(id) != null, "an id that is not empty or missing");
    return id;
  }

  boolean flag() throws Refusal {
    expect(node.isBoolean(), "true or false");
    return node.booleanValue();
  }

  double number() throws Refusal {
    expect(node.isNumber() && Double.isFinite(node.doubleValue()), "a number");
    return node.doubleValue();
  }

  int whole(int least, int most) throws Refusal {
    double value = node.isNumber() ? node.doubleValue() : Double.NaN;
    expect(value >= least && value <= most && value == Math.rint(value),
        "a whole number from " + least + " to " + most);
    return (int) value;
  }

  LocalDate date() throws Refusal {
    String expected = "a date such as 2026-03-10";
    try {
      expect(node.isTextual() && node.textValue().length() == "2026-03-10".length(), expected);
      return LocalDate.parse(node.textValue());
    } catch (DateTimeParseException e) {
      throw bad("expected " + expected);
    }
  }

  Instant time() throws Refusal {
    String expected = "a time from 1970 on, such as 2026-03-04T10:00:00Z";
    try {
      Instant time = OffsetDateTime.parse(node.asText()).toInstant();
      expect(!time.isBefore(Instant.EPOCH) && !time.isAfter(LAST_TIME), expected);
      return time;
    } catch (DateTimeParseException e) {
      throw bad("expected " + expected);
    }
  }

  void expect(boolean holds, String expected) throws Refusal {
    if (!holds) {
      throw bad((given() ? "expected " : "absent; expected ") + expected);
    }
  }

  Refusal bad(String problem) {
    return Refusal.bad(place, problem);
  }

  private void checkSize(int limit) throws Refusal {
    if (node.size() > limit) {
      throw Refusal.tooLarge(place + ": more than the limit of " + limit);
    }
  }

  /** Half a surrogate pair has no UTF-8 form, and would make a log line unreadable. */
  static boolean isFit(String text) {
    return text.length() <= MAX_TEXT && (SURROGATES.matchesNoneOf(text)
        || text.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE));
  }
}
