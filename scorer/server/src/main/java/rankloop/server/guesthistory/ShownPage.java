package rankloop.server.guesthistory;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A page as its guest saw it. A click names only its search, so this is kept for a while.
 *
 * @param columns for each column with an affinity, the listings' texts; a missing value is empty
 */
public record ShownPage(String guest, List<String> listings, Map<String, List<String>> columns) {

  /** Returns up to {@code limit} of the listings above this one, nearest first. */
  List<String> above(String listing, int limit) {
    int place = Math.max(listings.indexOf(listing), 0);
    return List.copyOf(Lists.reverse(listings.subList(Math.max(place - limit, 0), place)));
  }

  /** Returns the values of the clicked listing and of those above it, by listing and column. */
  Map<String, Map<String, String>> valuesOf(Click click) {
    Map<String, Map<String, String>> values = new HashMap<>();
    int last = columns.isEmpty() ? -1 : listings.indexOf(click.listing());
    for (int place = Math.max(last - click.above().size(), 0); place <= last; place++) {
      int at = place;
      values.put(listings.get(at), Map.copyOf(Maps.transformValues(columns, own -> own.get(at))));
    }
    return values;
  }
}
