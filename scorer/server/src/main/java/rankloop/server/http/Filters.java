package rankloop.server.http;

import com.fasterxml.jackson.databind.node.TextNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import rankloop.scorer.values.ValueReader;
import rankloop.server.errors.Refusal;
import rankloop.server.listings.Column;
import rankloop.server.listings.Listings;
import rankloop.server.prices.Quote;
import rankloop.server.search.RequestValues;

/** Reads a search's filters. A listing whose value is missing passes none. */
final class Filters {
  static final int MAX_FILTERS = 32;
  static final int MAX_CHOICES = 256;

  private Filters() {}

  /** Returns a test of a listing's row for each filter, and notes it among the request's values. */
  static List<IntPredicate> read(
      Field filters, Listings listings, Quote quote, RequestValues values) throws Refusal {
    List<IntPredicate> tests = new ArrayList<>();
    for (String name : filters.given() ? filters.keys(MAX_FILTERS) : List.<String>of()) {
      Field filter = filters.get(name);
      Column column = listings.column(name).orElseThrow(
          () -> filter.bad("snapshot " + listings.version() + " has no such column"));
      filter.expect(filter.node().isContainerNode(), "a list of values, or a min and a max");
      IntToDoubleFunction value = row -> quote.number(column, row);
      tests.add(filter.node().isArray()
          ? anyOf(filter, column, value, listings.settings().reader())
          : range(filter, column, value));
      if (!values.add("filter." + column.name(), TextNode.valueOf(filter.node().toString()))) {
        throw filter.bad("another filter names the same column");
      }
    }
    return tests;
  }

  private static IntPredicate range(Field filter, Column column, IntToDoubleFunction value)
      throws Refusal {
    filter.allow(List.of("min", "max"));
    filter.expect(column.holdsNumbers(), "a list of values, as the column is not numeric");
    double min = filter.get("min").given() ? filter.get("min").number() : -Double.MAX_VALUE;
    double max = filter.get("max").given() ? filter.get("max").number() : Double.MAX_VALUE;
    filter.expect(min <= max, "a min that is not above the max");
    return row -> value.applyAsDouble(row) >= min && value.applyAsDouble(row) <= max;
  }

  private static IntPredicate anyOf(Field filter, Column column, IntToDoubleFunction value,
      ValueReader reader) throws Refusal {
    List<Field> choices = filter.items(MAX_CHOICES);
    if (column.holdsText()) {
      Set<String> keys = new HashSet<>();
      for (Field choice : choices) {
        keys.add(column.keyOf(choice.spelt()));
        // The number 2.50 is also 2.5, and with decimal commas so is the text "2,5".
        keys.add(column.keyOf(choice.node().isBigDecimal()
            ? ValueReader.text(choice.number()) : reader.key(choice.spelt())));
      }
      keys.remove(null);
      return row -> keys.contains(column.valueKey(row));
    }
    // Adding zero makes -0.0 the same as 0.0.
    Set<Double> numbers = new HashSet<>();
    for (Field choice : choices) {
      numbers.add(number(choice, reader) + 0.0);
    }
    numbers.remove(Double.NaN);
    return row -> numbers.contains(value.applyAsDouble(row) + 0.0);
  }

  /** A column of flags or codes can turn numeric with a snapshot, and its filters must last. */
  private static double number(Field choice, ValueReader reader) throws Refusal {
    return choice.node().isNumber() ? choice.number()
        : reader.number(choice.spelt()).orElseThrow(() -> choice.bad("expected a number"));
  }
}
