package rankloop.server.http;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.UUID;
import java.util.function.Predicate;
import rankloop.server.errors.Refusal;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.Column;
import rankloop.server.listings.SearchSettings;
import rankloop.server.search.Query.Purpose;
import rankloop.server.search.RequestValues;

/** Reads the fields that {@code POST /search} and {@code POST /rank} have in common. */
record QueryFields(Field body, SearchSettings settings) {
  static final int MAX_PAGE = 1000;
  static final int MAX_CONTEXT = 64;

  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  String id() throws Refusal {
    Field id = body.get("id");
    return id.given() ? id.id(settings.logReader()) : UUID.randomUUID().toString();
  }

  String guest() throws Refusal {
    String guest = body.get("guest").given() ? body.get("guest").optionalId() : "";
    return Objects.requireNonNullElse(settings.logReader().key(guest), "");
  }

  int count(String name, int most, int otherwise) throws Refusal {
    return body.get(name).given() ? body.get(name).whole(1, most) : otherwise;
  }

  boolean flag(String name, boolean otherwise) throws Refusal {
    return body.get(name).given() ? body.get(name).flag() : otherwise;
  }

  /** Takes the name by which this path's base ranker is asked for. */
  Purpose purpose(String base) throws Refusal {
    Field ranker = body.get("ranker");
    if (!ranker.given()) {
      return Purpose.GUEST;
    }
    ranker.expect(List.of(base, "live").contains(ranker.node().asText()), base + " or live");
    return ranker.text().equals("live") ? Purpose.PREVIEW_LIVE : Purpose.PREVIEW_BASE;
  }

  /** Adds the context to the values. It may not stand in for those that the host sets itself. */
  void addContext(RequestValues values, Predicate<String> reserved) throws Refusal {
    Field context = body.get("context");
    for (String name : context.given() ? context.keys(MAX_CONTEXT) : List.<String>of()) {
      Field value = context.get(name);
      value.expect(value.node().isValueNode(), "a number, text, true, false or null");
      String key = Column.key(name);
      JsonNode logged = value.node();
      if (value.node().isNumber()) {
        value.number();
      } else if (value.node().isTextual()) {
        logged = settings.requestNumbers().contains(key)
            ? forLog(value) : NODES.textNode(value.text());
      }
      if (GuestHistory.NAMES.contains(key) || reserved.test(key)
          || !values.add(name, value.node(), logged)) {
        throw value.bad("another value of the request has this name; choose a different one");
      }
    }
  }

  /** The log is read with decimal points, so text such as "12,5" goes there as its number. */
  private JsonNode forLog(Field value) throws Refusal {
    OptionalDouble number = settings.reader().number(value.text());
    value.expect(number.isPresent(),
        "a number, as the config's features.numeric says, and one that has only one meaning");
    if (number.equals(settings.logReader().number(value.text()))) {
      return value.node();
    }
    return Double.isNaN(number.getAsDouble())
        ? NODES.nullNode() : NODES.numberNode(number.getAsDouble());
  }
}
