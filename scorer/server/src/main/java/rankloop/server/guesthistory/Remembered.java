package rankloop.server.guesthistory;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import rankloop.proto.HistoryBounds;

/**
 * All that is kept of one guest.
 *
 * @param values by listing and column; a missing value is empty
 */
record Remembered(List<Click> clicks, Map<String, Map<String, String>> values) {
  static final Remembered NOTHING = new Remembered(List.of(), Map.of());

  /** Returns the listings whose values are worth keeping: a few more than a history can hold. */
  static Set<String> needed(List<Click> clicks, HistoryBounds bounds) {
    Set<String> needed = new HashSet<>();
    clicks.forEach(click -> needed.add(click.listing()));
    needed.addAll(clicks.stream().sorted(Click.IN_ORDER.reversed())
        .flatMap(click -> click.above().stream()).distinct()
        .filter(listing -> !needed.contains(listing)).limit(2L * bounds.getSkips()).toList());
    return needed;
  }
}
