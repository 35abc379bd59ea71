package rankloop.server.guesthistory;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import rankloop.proto.Signals;
import rankloop.scorer.values.ValueReader;

/**
 * How well a candidate's items match those in a guest's history, as signals.proto defines it.
 *
 * @param skipped whether it compares with the listings that were skipped, and not the clicked
 */
public record Affinity(String column, boolean skipped, Kind kind) {
  public static final String CLICKED = "affinity.";
  public static final String SKIPPED = "affinity.skipped.";

  /** What the column's values are. */
  public enum Kind { ID, LIST, AS_SPELT }

  public static List<Affinity> allOf(Signals signals) {
    return Stream.concat(
        signals.getAffinitiesList().stream().map(column -> of(column, false, signals)),
        signals.getSkipAffinitiesList().stream().map(column -> of(column, true, signals))).toList();
  }

  private static Affinity of(String column, boolean skipped, Signals signals) {
    return new Affinity(column, skipped, signals.getListingList().contains(column) ? Kind.ID
        : signals.getListsList().contains(column) ? Kind.LIST : Kind.AS_SPELT);
  }

  /** Returns the feature's key. */
  public String key() {
    return (skipped ? SKIPPED : CLICKED) + column;
  }

  /** Tells whether the history has the value of every listing that this compares with. */
  public boolean isKnownIn(GuestHistory history) {
    return listingsOf(history).stream().allMatch(listing -> text(history, listing) != null);
  }

  /**
   * Returns the feature as a function of a candidate's index.
   *
   * @param offered gives a candidate's text in the column
   * @param stored gives a listing's text where the history lacks it, or null
   */
  public IntToDoubleFunction of(GuestHistory history, IntFunction<String> offered,
      UnaryOperator<String> stored, ValueReader reader) {
    List<Set<String>> seen = listingsOf(history).stream()
        .map(listing -> text(history, listing) != null
            ? text(history, listing) : stored.apply(listing))
        .map(text -> items(text, reader)).filter(items -> !items.isEmpty()).toList();
    Map<String, Integer> counts = new HashMap<>();
    seen.forEach(items -> items.forEach(item -> counts.merge(item, 1, Integer::sum)));
    // Candidates often share a value, and a page's are asked for again when it is logged.
    Map<String, Double> known = new HashMap<>();
    return at -> seen.isEmpty() ? Double.NaN : known.computeIfAbsent(offered.apply(at), text -> {
      Set<String> items = items(text, reader);
      double shared = items.stream().mapToInt(item -> counts.getOrDefault(item, 0)).sum();
      return shared / ((double) seen.size() * items.size());
    });
  }

  private List<String> listingsOf(GuestHistory history) {
    return skipped ? history.skipped() : history.clicked();
  }

  private String text(GuestHistory history, String listing) {
    return kind == Kind.ID ? listing : history.values().getOrDefault(listing, Map.of()).get(column);
  }

  private Set<String> items(String text, ValueReader reader) {
    String key = reader.key(text);
    if (key == null) {
      return Set.of();
    }
    boolean speltAsList = key.startsWith("[") || key.startsWith("{") || key.contains("|");
    boolean isList = kind == Kind.LIST || kind == Kind.AS_SPELT && speltAsList;
    return isList ? Set.copyOf(reader.items(key)) : Set.of(key);
  }
}
